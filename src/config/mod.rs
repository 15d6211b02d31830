//! People's files: configs, plans, checklists and prompts.
