//! Whole outputs and prompts, compared with those in `recorded/`. Other tests look for a few
//! words, and so miss a line that is lost, moved or reworded.
//!
//! After a change that is meant, record anew with `INSTA_UPDATE=always cargo test --test it
//! snapshots::`, and read the diff.

mod help;
#[cfg(target_os = "linux")]
mod outputs;
mod prompts;
mod runs;

/// Texts under headings, which are compared as one snapshot.
#[derive(Default)]
struct Page(String);

impl Page {
    fn add(&mut self, heading: &str, text: impl AsRef<str>) {
        self.0 += &format!("━━━ {heading}\n{}\n", text.as_ref());
    }

    /// Each filter is a pattern, and what stands for its matches.
    #[track_caller]
    fn assert_recorded(&self, name: &str, filters: &[(&str, &str)]) {
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path("recorded");
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.set_filters(filters.to_vec());
        settings.bind(|| insta::assert_snapshot!(name, self.0));
    }
}
