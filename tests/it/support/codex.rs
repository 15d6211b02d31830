//! The real Codex, signed in to a scripted API.

use std::env;

use serde_json::json;

use super::{Api, Responses, Sandbox, Step};

/// It does not retry by itself. `/tmp` is closed, since the sandbox's home is in it.
const CONFIG: &str = r#"model = "gpt-6.3-astra"
model_provider = "scripted"
sandbox_mode = "workspace-write"
approval_policy = "on-request"
chatgpt_base_url = "URL/backend-api/"
check_for_update_on_startup = false
analytics.enabled = false
sandbox_workspace_write.exclude_slash_tmp = true
features = { apps = false, plugins = false, daemon_auto_start = false, daemon_updates = false, enable_request_compression = false }

[model_providers.scripted]
name = "OpenAI"
base_url = "URL/v1"
requires_openai_auth = true
request_max_retries = 0
stream_max_retries = 0
"#;

impl Sandbox {
    /// Makes `codex` the program in `WATCHDOG_TEST_CODEX`, and gives its model.
    pub fn add_codex(&mut self, steps: impl IntoIterator<Item = Step>) -> Responses {
        let program = env::var_os("WATCHDOG_TEST_CODEX")
            .and_then(|path| dunce::canonicalize(path).ok())
            .expect("set WATCHDOG_TEST_CODEX to the path of a `codex` program");
        self.link("codex", program);
        if !self.bin.join("node").exists() {
            self.link("node", which::which("node").unwrap());
        }
        let model = Responses::start(steps);
        let folder = self.home.join(".codex");
        self.write(
            folder.join("config.toml"),
            CONFIG.replace("URL", &model.url()),
        );
        self.edit_json(
            folder.join("auth.json"),
            json!({"auth_mode": "apikey", "OPENAI_API_KEY": Api::KEY}),
        );
        self.set_env("CODEX_HOME", folder);
        model
    }
}
