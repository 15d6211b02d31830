//! Settings, as the model reads them.
