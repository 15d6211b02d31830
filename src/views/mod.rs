//! State as a table, a dashboard, Markdown or HTML.
