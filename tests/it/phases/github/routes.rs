//! What each route does. Replies give the fields that matter; the schema supplies the rest.

use serde_json::{Value, json};

use super::{Checks, Commit, Issue, Pull, REPOSITORY, Reply, State, parameter};
use crate::support::http::Request;

pub const JOB_LOG: &str = "2026-01-01T00:00:00.0000000Z FAILED test_total: 4 != 5\n\
    2026-01-01T00:00:01.0000000Z ##[error]Process completed with exit code 1.\n\
    2026-01-01T00:00:02.0000000Z Cleaning up orphan processes\n";

impl State {
    pub(super) fn route(&mut self, route: &str, subject: &str, request: &Request) -> Reply {
        let index = || subject.parse::<usize>().unwrap() - 1;
        let body = match route {
            "get " => json!({"default_branch": "main", "permissions": {"push": self.may_push}}),
            "get /pulls" => self.list(request),
            "get /issues" => {
                let (label, open) = (
                    parameter(request, "labels"),
                    parameter(request, "state").is_none_or(|it| it == "open"),
                );
                let listed = |it: &Issue| {
                    label
                        .as_deref()
                        .is_none_or(|label| label == "night" && !it.labellers.is_empty())
                        && it.closed != open
                };
                let indexes = (0..self.issues.len())
                    .rev()
                    .filter(|&it| listed(&self.issues[it]));
                indexes.map(|index| self.show_issue(index)).collect()
            }
            "get /issues/{issue_number}" if index() >= self.issues.len() => {
                return Reply::refusal(404, "Not Found");
            }
            "get /issues/{issue_number}" => self.show_issue(index()),
            "get /issues/{issue_number}/events" => {
                let labelled = |login| json!({"event": "labeled", "actor": {"login": login}, "label": {"name": "night"}});
                self.issues[index()]
                    .labellers
                    .iter()
                    .map(labelled)
                    .collect()
            }
            "post /pulls" => return self.create(&request.json()),
            "get /pulls/{pull_number}" => self.show(index()),
            "patch /pulls/{pull_number}" => {
                self.pulls[index()].body = request.json()["body"].as_str().unwrap().into();
                self.show(index())
            }
            "put /pulls/{pull_number}/merge" => return self.merge(index(), &request.json()),
            "get /pulls/{pull_number}/reviews" => json!(self.reviews),
            "get /pulls/{pull_number}/comments" => json!(self.comments),
            "get /commits/{ref}/check-runs" => {
                let runs = self.checks(subject).runs;
                json!({"total_count": runs.len(), "check_runs": runs})
            }
            "get /commits/{ref}/status" => combine(&self.checks(subject).statuses),
            "get /collaborators/{username}/permission" => match self.permissions.get(subject) {
                Some(permission) => json!({"permission": permission}),
                None => return Reply::refusal(404, "Not Found"),
            },
            "get /actions/jobs/{job_id}/logs" => {
                let location = format!("http://{}/job.log", request.header("host").unwrap());
                return Reply {
                    headers: vec![("location", location)],
                    ..Reply::new(302, Value::Null)
                };
            }
            other => unreachable!("{other}"),
        };
        Reply::new(200, body)
    }

    fn checks(&mut self, id: &str) -> Checks {
        let remote = &self.remote;
        (self.ci)(&Commit { remote, id })
    }

    fn show_issue(&self, index: usize) -> Value {
        let issue = &self.issues[index];
        let state = if issue.closed { "closed" } else { "open" };
        let mut shown =
            json!({"number": index + 1, "title": issue.title, "body": issue.body, "state": state});
        if issue.is_pull_request {
            shown["pull_request"] = json!({});
        }
        shown
    }

    fn show(&self, index: usize) -> Value {
        let pull = &self.pulls[index];
        let tip = |branch| json!({"ref": branch, "sha": self.remote.tip(branch)});
        json!({
            "number": index + 1,
            "html_url": format!("https://{REPOSITORY}/pull/{}", index + 1),
            "state": if pull.closed { "closed" } else { "open" },
            "merged_at": pull.merged.then_some("2026-01-01T00:00:00Z"),
            "title": pull.title,
            "body": pull.body,
            "head": tip(&pull.head),
            "base": tip(&pull.base),
        })
    }

    /// As on GitHub, a `head` without its owner filters nothing.
    fn list(&self, request: &Request) -> Value {
        let head = parameter(request, "head").unwrap_or_default();
        let all = parameter(request, "state").as_deref() == Some("all");
        let listed = |pull: &Pull| {
            (all || !pull.closed) && head.strip_prefix("acme:").is_none_or(|it| it == pull.head)
        };
        let indexes = (0..self.pulls.len())
            .rev()
            .filter(|&it| listed(&self.pulls[it]));
        indexes.map(|index| self.show(index)).collect()
    }

    fn create(&mut self, request: &Value) -> Reply {
        let text = |name: &str| request[name].as_str().unwrap().to_owned();
        let pull = Pull {
            head: text("head"),
            base: text("base"),
            title: text("title"),
            body: text("body"),
            ..Pull::default()
        };
        if let Some(error) = self.objection(&pull) {
            return Reply::new(
                422,
                json!({"message": "Validation Failed", "errors": [error]}),
            );
        }
        self.pulls.push(pull);
        Reply::new(201, self.show(self.pulls.len() - 1))
    }

    fn objection(&self, Pull { head, base, .. }: &Pull) -> Option<Value> {
        let invalid = |field| json!({"resource": "PullRequest", "field": field, "code": "invalid"});
        let custom = |text| json!({"resource": "PullRequest", "code": "custom", "message": text});
        let twin = |it: &Pull| !it.closed && it.head == *head && it.base == *base;
        if self.remote.tip(base).is_none() {
            Some(invalid("base"))
        } else if self.remote.tip(head).is_none() {
            Some(invalid("head"))
        } else if self.pulls.iter().any(twin) {
            Some(custom(format!(
                "A pull request already exists for acme:{head}."
            )))
        } else {
            let contained = self
                .remote
                .git(&["merge-base", "--is-ancestor", head, base]);
            contained.map(|_| custom(format!("No commits between {base} and {head}")))
        }
    }

    fn merge(&mut self, index: usize, request: &Value) -> Reply {
        let (pull, remote) = (&mut self.pulls[index], &self.remote);
        if pull.closed {
            return Reply::refusal(405, "Pull Request is not mergeable");
        }
        if request
            .get("sha")
            .is_some_and(|sha| *sha != remote.tip(&pull.head).unwrap())
        {
            return Reply::refusal(409, "Head branch was modified.");
        }
        let (head, base) = (pull.head.as_str(), pull.base.as_str());
        let tree = format!("{head}^{{tree}}");
        let merge = ["commit-tree", "-m", "Merge", "-p", base, "-p", head, &tree];
        let sha = remote.git(&merge).unwrap();
        remote.git(&["branch", "--force", base, &sha]).unwrap();
        pull.closed = true;
        pull.merged = true;
        Reply::new(200, json!({"sha": sha, "merged": true}))
    }
}

fn combine(statuses: &[Value]) -> Value {
    let any = |state| statuses.iter().any(|status| status["state"] == state);
    let state = if any("failure") || any("error") {
        "failure"
    } else if any("pending") || statuses.is_empty() {
        "pending"
    } else {
        "success"
    };
    json!({"state": state, "total_count": statuses.len(), "statuses": statuses})
}
