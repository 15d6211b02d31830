//! What each route does. Replies give the fields that matter; the schema supplies the rest.

use serde_json::{Value, json};

use super::{Issue, LABELLED_AT, Pull, REPOSITORY, Reply, State, TOKEN, parameter};
use crate::support::http::{Request, Response};

impl State {
    pub(super) fn route(&mut self, route: &str, subject: &str, request: &Request) -> Reply {
        let index = || subject.parse::<usize>().unwrap() - 1;
        let body = match route {
            "get " => json!({
                "full_name": self.full_name,
                "default_branch": "main",
                "permissions": {"push": self.may_push},
            }),
            "get /pulls" => self.list(request),
            "get /issues" => {
                let label = parameter(request, "labels");
                let open = parameter(request, "state").is_none_or(|state| state == "open");
                let listed = |issue: &Issue| {
                    label
                        .as_deref()
                        .is_none_or(|label| label == "night" && !issue.labellers.is_empty())
                        && issue.closed != open
                };
                let indexes = (0..self.issues.len())
                    .rev()
                    .filter(|&index| listed(&self.issues[index]));
                indexes.map(|index| self.show_issue(index)).collect()
            }
            "get /issues/{issue_number}" if index() >= self.issues.len() => {
                return Reply::refusal(404, "Not Found");
            }
            "get /issues/{issue_number}" => self.show_issue(index()),
            "get /issues/{issue_number}/events" => {
                let issue = &self.issues[index()];
                let labelled = |login| json!({"event": "labeled", "actor": {"login": login}, "label": {"name": "night"}, "created_at": LABELLED_AT});
                let renamed = |login| json!({"event": "renamed", "actor": {"login": login}, "created_at": LABELLED_AT});
                let labellings = issue.labellers.iter().map(labelled);
                labellings
                    .chain(issue.renamers.iter().map(renamed))
                    .collect()
            }
            "post /pulls" => return self.create(&request.json()),
            "get /pulls/{pull_number}" => {
                self.advance_queue(index());
                let mut shown = self.show(index());
                shown["mergeable_state"] = self.mergeable_state(&self.pulls[index()]).into();
                shown
            }
            "patch /pulls/{pull_number}" => {
                self.pulls[index()].body = request.json()["body"].as_str().unwrap().into();
                self.show(index())
            }
            "put /pulls/{pull_number}/merge" => return self.merge(index(), &request.json()),
            "put /pulls/{pull_number}/merge-async" => {
                return self.request_merge(index(), &request.json());
            }
            "get /pulls/{pull_number}/merge-async/{uuid}" => {
                return self.finish_merge_request(index());
            }
            "get /rules/branches/{branch}" => self.list_rules(),
            "get /pulls/{pull_number}/reviews" => json!(self.reviews),
            "get /pulls/{pull_number}/comments" => json!(self.comments),
            "get /commits/{ref}/check-runs" => return self.list_check_runs(subject),
            "get /commits/{ref}/status" => self.combined_status(subject),
            "get /actions/runs" => return self.list_workflow_runs(request),
            "get /actions/runs/{run_id}/jobs" => self.list_jobs(index() + 1),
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

    /// The one GraphQL query that we make. The schema of the REST API does not cover it.
    pub(super) fn answer_query(&self, request: &Request) -> Response {
        if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) {
            return Response::json(401, &json!({"message": "Bad credentials"}));
        }
        let number = request.json()["variables"]["number"].as_u64().unwrap();
        let edit = |(login, at): &(_, _)| json!({"editedAt": at, "editor": {"login": login}});
        let edits = self.issues[number as usize - 1].edits.iter().rev();
        let issue = json!({"userContentEdits": {"nodes": Value::from_iter(edits.map(edit))}});
        Response::json(200, &json!({"data": {"repository": {"issue": issue}}}))
    }

    fn show_issue(&self, index: usize) -> Value {
        let issue = &self.issues[index];
        let state = if issue.closed { "closed" } else { "open" };
        let mut shown =
            json!({"number": index + 1, "title": issue.title, "body": issue.body, "state": state});
        let times = issue.edits.iter().map(|(_, at)| *at);
        shown["updated_at"] = times.chain([LABELLED_AT]).max().into();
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
        let owner = self.full_name.split('/').next().unwrap();
        let all = parameter(request, "state").as_deref() == Some("all");
        let listed = |pull: &Pull| {
            (all || !pull.closed)
                && head
                    .split_once(':')
                    .is_none_or(|head| head == (owner, &pull.head))
        };
        let indexes = (0..self.pulls.len())
            .rev()
            .filter(|&index| listed(&self.pulls[index]));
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
        let twin = |pull: &Pull| !pull.closed && pull.head == *head && pull.base == *base;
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
}
