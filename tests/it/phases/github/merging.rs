//! Merging as GitHub does it, under the rules of the base branch.

use serde_json::{Value, json};

use super::{Pull, Reply, State};

#[derive(Default)]
pub struct Rules {
    /// Nobody ever gives this review.
    pub needs_review: bool,
    pub linear_history: bool,
    pub queue: Option<Queue>,
    /// The token is an administrator's, whose direct merge no rule stops.
    pub are_bypassed: bool,
}

/// What asks for the merge queue. Only a ruleset is listed among a branch's rules.
#[derive(Clone, Copy, PartialEq)]
pub enum Queue {
    Ruleset,
    Protection,
}

impl State {
    /// `None` if it conflicts.
    pub(super) fn merged_tree(&self, pull: &Pull) -> Option<String> {
        (self.remote).git(&["merge-tree", "--write-tree", &pull.base, &pull.head])
    }

    pub(super) fn mergeable_state(&self, pull: &Pull) -> &'static str {
        if self.merged_tree(pull).is_none() {
            "dirty"
        } else if self.rules.needs_review {
            "blocked"
        } else if self.has_all_passed(&self.remote.tip(&pull.head).unwrap()) {
            "clean"
        } else {
            "unstable"
        }
    }

    pub(super) fn list_rules(&self) -> Value {
        let queue = self.rules.queue.filter(|queue| *queue == Queue::Ruleset);
        Value::from_iter(queue.map(|_| json!({"type": "merge_queue"})))
    }

    fn has_moved(&self, pull: &Pull, request: &Value) -> bool {
        let tip = self.remote.tip(&pull.head).unwrap();
        request.get("sha").is_some_and(|sha| *sha != tip)
    }

    pub(super) fn merge(&mut self, index: usize, request: &Value) -> Reply {
        let pull = &self.pulls[index];
        let rules = &self.rules;
        let is_linear = request["merge_method"] == "squash" || request["merge_method"] == "rebase";
        if pull.closed || self.merged_tree(pull).is_none() {
            return Reply::refusal(405, "Pull Request is not mergeable");
        }
        if self.has_moved(pull, request) {
            return Reply::refusal(409, "Head branch was modified.");
        }
        let violation = if rules.queue.is_some() {
            Some("Changes must be made through the merge queue")
        } else if rules.needs_review {
            Some("At least 1 approving review is required by reviewers with write access.")
        } else if rules.linear_history && !is_linear {
            Some("This branch must not contain merge commits.")
        } else {
            None
        };
        match violation {
            Some(violation) if !rules.are_bypassed => Reply::refusal(405, violation),
            _ => {
                let sha = self.land(index, is_linear);
                Reply::new(200, json!({"sha": sha, "merged": true}))
            }
        }
    }

    pub(super) fn request_merge(&mut self, index: usize, request: &Value) -> Reply {
        assert_eq!(request["merge_action"], "merge_queue");
        let pull = &self.pulls[index];
        if request.get("merge_method").is_some() || self.has_moved(pull, request) {
            return Reply::refusal(422, "Validation Failed");
        }
        if pull.turns_in_queue.is_some() {
            return merge_result(200, "enqueued", "Already in the merge queue.");
        }
        let mut reply = merge_result(202, "pending", "Merge request enqueued.");
        reply.body["details"]["uuid"] = "630b9d5e".into();
        reply
    }

    /// The rules are applied only after the request was accepted.
    pub(super) fn finish_merge_request(&mut self, index: usize) -> Reply {
        if self.rules.needs_review {
            return merge_result(200, "failed", "A review is required.");
        }
        self.pulls[index].turns_in_queue = Some(3);
        merge_result(200, "enqueued", "Pull request is in the merge queue.")
    }

    /// The queue takes a turn whenever its pull request is looked at.
    pub(super) fn advance_queue(&mut self, index: usize) {
        match self.pulls[index].turns_in_queue.take() {
            Some(0) => drop(self.land(index, false)),
            left => self.pulls[index].turns_in_queue = left.map(|turns| turns - 1),
        }
    }

    fn land(&mut self, index: usize, is_linear: bool) -> String {
        let tree = self.merged_tree(&self.pulls[index]).unwrap();
        let pull = &mut self.pulls[index];
        let remote = &self.remote;
        let mut commit = vec!["commit-tree", &tree, "-m", "Merge", "-p", &pull.base];
        if !is_linear {
            commit.extend(["-p", &pull.head]);
        }
        let sha = remote.git(&commit).unwrap();
        remote.git(&["branch", "-f", &pull.base, &sha]).unwrap();
        (pull.closed, pull.merged) = (true, true);
        sha
    }
}

fn merge_result(code: u16, status: &str, message: &str) -> Reply {
    Reply::new(
        code,
        json!({"status": status, "details": {"message": message}}),
    )
}
