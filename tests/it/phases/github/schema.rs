//! GitHub's published description of its API, as the judge of both sides of the test server.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::{env, fs};

use jsonschema::Validator;
use serde_json::{Value, json};

use crate::support::http::Request;

const PREFIX: &str = "/repos/{owner}/{repo}";
const ROUTES: [&str; 20] = [
    "get /issues",
    "get /issues/{issue_number}",
    "get /issues/{issue_number}/events",
    "get ",
    "get /pulls",
    "post /pulls",
    "get /pulls/{pull_number}",
    "patch /pulls/{pull_number}",
    "put /pulls/{pull_number}/merge",
    "get /pulls/{pull_number}/reviews",
    "get /pulls/{pull_number}/comments",
    "get /commits/{ref}/check-runs",
    "get /commits/{ref}/status",
    "get /collaborators/{username}/permission",
    "put /pulls/{pull_number}/merge-async",
    "get /pulls/{pull_number}/merge-async/{uuid}",
    "get /rules/branches/{branch}",
    "get /actions/runs",
    "get /actions/runs/{run_id}/jobs",
    "get /actions/jobs/{job_id}/logs",
];

pub static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    let path = env::var_os("WATCHDOG_TEST_GITHUB_SCHEMA")
        .expect("WATCHDOG_TEST_GITHUB_SCHEMA names @octokit/openapi's api.github.com.json");
    let api: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    ROUTES.map(|route| Operation::new(&api, route)).into()
});

pub struct Operation {
    pub route: &'static str,
    query: HashMap<String, Schema>,
    body: Schema,
    replies: HashMap<u16, Schema>,
}

struct Schema {
    json: Value,
    validator: Validator,
}

impl Operation {
    fn new(api: &Value, route: &'static str) -> Self {
        let (method, path) = route.split_once(' ').unwrap();
        let operation = inline(api, &api["paths"][format!("{PREFIX}{path}")][method]);
        let content = |part: &Value| Schema::new(&part["content"]["application/json"]["schema"]);
        let parameters = operation["parameters"].as_array().unwrap().iter();
        let documented = operation["responses"].as_object().unwrap().iter();
        // GitHub documents these once, for every route.
        let basic = inline(api, &api["components"]["schemas"]["basic-error"]);
        let anywhere = [401, 403, 404, 429].map(|status| (status, Schema::new(&basic)));
        Self {
            route,
            query: (parameters.filter(|parameter| parameter["in"] == "query"))
                .map(|parameter| {
                    (
                        parameter["name"].as_str().unwrap().into(),
                        Schema::new(&parameter["schema"]),
                    )
                })
                .collect(),
            body: content(&operation["requestBody"]),
            replies: (anywhere.into_iter())
                .chain(documented.map(|(status, reply)| (status.parse().unwrap(), content(reply))))
                .collect(),
        }
    }

    /// The operation for a path under the repository, and the value of its first placeholder.
    pub fn find<'a>(method: &str, path: &'a str) -> Option<(&'static Self, &'a str)> {
        OPERATIONS.iter().find_map(|operation| {
            let (verb, template) = operation.route.split_once(' ')?;
            let parts = || template.split('/').zip(path.split('/'));
            let fits = template.split('/').count() == path.split('/').count()
                && parts().all(|(wanted, part)| {
                    wanted == part || wanted.starts_with('{') && !part.is_empty()
                });
            let value = parts()
                .find(|pair| pair.0.starts_with('{'))
                .unwrap_or_default();
            (fits && verb.eq_ignore_ascii_case(method)).then_some((operation, value.1))
        })
    }

    pub fn check(&self, request: &Request) -> Result<(), String> {
        for (name, value) in url::form_urlencoded::parse(request.query.as_bytes()) {
            let schema = self
                .query
                .get(&*name)
                .ok_or(format!("no parameter {name}"))?;
            schema.check(&value.parse::<u64>().map_or(json!(value), Value::from))?;
        }
        // Filling in is not wanted here, but it finds the fields that the schema does not know.
        fill(&self.body.json, request.json())?;
        self.body.check(&request.json())
    }

    /// `given`, with every other required field filled in, if that makes a valid reply.
    pub fn reply(&self, status: u16, given: Value) -> Result<Value, String> {
        let schema = self
            .replies
            .get(&status)
            .ok_or(format!("no {status} reply"))?;
        let whole = fill(&schema.json, given)?;
        schema.check(&whole).map(|()| whole)
    }
}

impl Schema {
    fn new(json: &Value) -> Self {
        let json = if json.is_null() {
            json!({})
        } else {
            json.clone()
        };
        let validator = jsonschema::draft4::new(&json).unwrap();
        Self { json, validator }
    }

    fn check(&self, value: &Value) -> Result<(), String> {
        let checked = self.validator.validate(value);
        checked.map_err(|error| format!("{}: {error}", error.instance_path()))
    }
}

/// Resolves references, and puts OpenAPI's `nullable` in JSON Schema's terms.
fn inline(api: &Value, node: &Value) -> Value {
    match node {
        Value::Array(items) => items.iter().map(|item| inline(api, item)).collect(),
        Value::Object(fields) => {
            if let Some(reference) = node["$ref"].as_str() {
                return inline(api, api.pointer(&reference[1..]).unwrap());
            }
            let kept = fields.iter().filter(|(key, _)| !key.starts_with("example"));
            let inlined: Value = kept
                .map(|(key, value)| (key.clone(), inline(api, value)))
                .collect();
            if node["nullable"] == true {
                json!({"anyOf": [{"type": "null"}, inlined]})
            } else {
                inlined
            }
        }
        plain => plain.clone(),
    }
}

/// Null stands for "not given", and stays null wherever the schema allows that.
fn fill(schema: &Value, given: Value) -> Result<Value, String> {
    if let Some(choices) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        if given.is_null() {
            return fill(&choices[0], given);
        }
        let fillings = choices
            .iter()
            .rev()
            .map(|choice| fill(choice, given.clone()));
        return fillings.reduce(Result::or).unwrap();
    }
    Ok(match (schema["type"].as_str(), given) {
        (Some("object"), given) => {
            let mut fields = given.as_object().cloned().unwrap_or_default();
            for name in schema["required"].as_array().into_iter().flatten() {
                fields.entry(name.as_str().unwrap()).or_insert(Value::Null);
            }
            for (name, value) in &mut fields {
                let field = schema["properties"]
                    .get(name)
                    .ok_or(format!("no field {name}"))?;
                *value = fill(field, value.take())?;
            }
            fields.into()
        }
        (Some("array"), given) => {
            let items = given.as_array().cloned().unwrap_or_default().into_iter();
            items
                .map(|item| fill(&schema["items"], item))
                .collect::<Result<_, _>>()?
        }
        (Some("string"), Value::Null) => match schema["format"].as_str() {
            Some("date-time") => json!("2026-01-01T00:00:00Z"),
            _ => schema["enum"]
                .get(0)
                .cloned()
                .unwrap_or(json!("https://example.com")),
        },
        (Some("integer" | "number"), Value::Null) => json!(1),
        (Some("boolean"), Value::Null) => json!(false),
        (_, given) => given,
    })
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn the_schema_refuses_what_github_would_not_take_or_send() {
    let (create, _) = Operation::find("POST", "/pulls").unwrap();
    let request = |query: &str, body: Value| {
        create.check(&Request {
            at: std::time::Instant::now(),
            method: "POST".into(),
            path: String::new(),
            query: query.into(),
            headers: Vec::new(),
            body: body.to_string().into(),
        })
    };
    assert_eq!(request("", json!({"head": "a", "base": "b"})), Ok(()));
    assert!(request("", json!({"head": "a"})).is_err());
    assert!(request("", json!({"head": "a", "base": "b", "titel": "c"})).is_err());
    assert!(request("draft=1", json!({"head": "a", "base": "b"})).is_err());
    assert!(create.reply(201, json!({"state": "open"})).is_ok());
    assert!(create.reply(201, json!({"state": "merged"})).is_err());
    assert!(create.reply(409, json!({})).is_err());
}
