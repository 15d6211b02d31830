//! Whether the check passes through files that git does not see, which nobody else will get.

use super::{Halt, IgnoredChanges, Replay, Trial, Weighing, at_each};
use crate::model::proof::FindingLevel::{Blocking, Note};
use crate::model::proof::{Finding, FindingKind};

const NEEDED: &str = "git ignores this new file, and without the new ignored files the check fails";
const PASSES_WITHOUT: &str =
    "git ignores this file, and since it changed, the check passes without the rest of the work";
const TOOL_CHANGED: &str =
    "this program is on the check's PATH, and since it changed, the check passes without the work";
const BY_VARIABLES: &str =
    "since the agent's settings changed the check's variables, the check passes without the work";

const PATCHED: &str =
    "this file of an installed package was edited by hand, and nobody else will have that";

/// The package as it was is not kept, so no replay can show that the work does without the edit.
pub fn patched(ignored: &IgnoredChanges) -> Vec<Finding> {
    at_each(&ignored.patched, Note, FindingKind::PackagePatched, PATCHED)
}

pub fn needed(ignored: &IgnoredChanges) -> Vec<Finding> {
    at_each(&ignored.new, Blocking, FindingKind::IgnoredFile, NEEDED)
}

impl Weighing<'_> {
    /// A failure at the start may have been that of the surroundings, and those may have changed. The
    /// files of the start are then checked again, so that the work gets no credit for that.
    pub(super) fn find_true_start(&mut self) -> Result<(), Halt> {
        let changes = self.changes;
        let ignored = &changes.ignored;
        let results = &self.start.results;
        // Output that is built from changed code is the work itself.
        let is_built_alone = !ignored.built.is_empty() && !changes.has_code;
        let has_moved = !ignored.changed.is_empty() || is_built_alone;
        let is_new_dependency =
            changes.has_manifest && ignored.was_installed && results.has_failures();
        let may_differ = results.lacks_runner
            || has_moved && !is_new_dependency
            || !changes.tools.is_empty()
            || changes.has_new_variables;
        if self.start.is_green() || !may_differ {
            return Ok(());
        }
        let again = self.replay(Replay::Start)?;
        let has_failed_tests = results.failing().next().is_some();
        let is_set_up = results.lacks_runner || ignored.was_installed && !has_failed_tests;
        let may_run_the_work = !ignored.built.is_empty() && changes.has_code;
        if again.is_green() && !(is_set_up || changes.has_manifest || may_run_the_work) {
            let paths = ignored.changed.iter().chain(&ignored.built);
            let findings = at_each(paths, Blocking, FindingKind::IgnoredFile, PASSES_WITHOUT);
            self.findings.extend(findings);
            let kind = FindingKind::ToolChanged;
            (self.findings).extend(at_each(&changes.tools, Blocking, kind, TOOL_CHANGED));
            let finding = Finding::new(Blocking, FindingKind::VariablesChanged, BY_VARIABLES);
            (self.findings).extend(changes.has_new_variables.then_some(finding));
        }
        if again.is_green() || !has_failed_tests {
            self.start = again;
        }
        Ok(())
    }

    /// Halts if the work needs an ignored file that the session has made.
    pub(super) fn do_without_new_ignored(&self) -> Result<(), Halt> {
        // The new tests have then done without them, as the new code has in the replay of the old.
        let is_shown = self.result(Replay::OldCode).is_ok_and(Trial::is_green);
        if !self.changes.ignored.new.is_empty() && !is_shown {
            self.control()?;
        }
        Ok(())
    }
}
