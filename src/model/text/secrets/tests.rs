use super::*;

/// Assembled here, so that no scanner takes this file for a leak.
fn noise(length: usize) -> String {
    "q7Zk2Rw9Xb4Nc6Vt".chars().cycle().take(length).collect()
}

fn private_key(line_break: &str) -> String {
    let edge = |word| format!("-----{word} RSA PRIVATE KEY-----");
    [edge("BEGIN"), noise(64), noise(10) + "==", edge("END")].join(line_break)
}

fn learnt(variables: &[(&str, &str)]) -> Secrets {
    let env = variables
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()));
    let mut secrets = Secrets::default();
    secrets.learn_env(&env.collect());
    secrets
}

#[test]
fn each_certain_shape_is_found_and_removed() {
    let samples = [
        format!("sk-ant-api03-{}", noise(90)),
        format!("sk-proj-{}", noise(60)),
        format!("ghp_{}", noise(36)),
        format!("glpat-{}", noise(20)),
        format!("AKIA{}", "Q7ZK2RW5".repeat(2)),
        format!("AIza{}", noise(35)),
        format!("sk_live_{}", noise(24)),
        format!("npm_{}", noise(36)),
        format!("pypi-AgE{}", noise(70)),
        format!("xoxb-12-{}", noise(24)),
        format!("tk_{}", noise(29).to_lowercase()),
        format!("https://hooks.slack.com/services/T01/B02/{}", noise(24)),
        format!("https://discord.com/api/webhooks/12/{}", noise(60)),
        private_key("\n"),
    ];
    assert_eq!(samples.len(), CERTAIN.len());
    for (sample, &(kind, _)) in samples.iter().zip(CERTAIN) {
        let text = format!("é\nkey = '{sample}';");
        assert_eq!(Secrets::default().redact(&text), "é\nkey = '[redacted]';");
        assert_eq!(
            Secrets::default().find(&text),
            Some(Detection { kind, line: 2 })
        );
    }
}

#[test]
fn likely_secrets_are_hidden_but_stop_no_push() {
    let key = private_key("\n");
    for (text, clean) in [
        (
            "postgres://app:hunter2@db/shop",
            "postgres://app:[redacted]@db/shop",
        ),
        (
            "Authorization: Bearer abcdef0123456789",
            "Authorization: Bearer [redacted]",
        ),
        (key.split_once('\n').unwrap().1, REDACTED),
    ] {
        assert_eq!(Secrets::default().redact(text), clean);
        assert_eq!(Secrets::default().find(text), None);
    }
}

#[test]
fn placeholders_and_lookalikes_raise_no_alarm() {
    for text in [
        &format!("ghp_{}", "x".repeat(36)),
        &format!("AKIA{}", "IOSFODNN7EXAMPLE"),
        "sk-ant-api03-your-key-goes-right-here",
        "if pem.starts_with(\"-----BEGIN RSA PRIVATE KEY-----\") {",
        "task-admin-review-the-pending-requests-before-the-next-release",
    ] {
        assert_eq!(Secrets::default().find(text), None, "{text}");
    }
}

#[test]
fn only_telling_values_of_secret_variables_are_learnt() {
    let secrets = learnt(&[
        ("DEPLOY_TOKEN", "blue4horse"),
        ("PGPASSWORD", "postgres"),
        ("PWD", "/home/me/shop2024"),
        ("TOKEN_FILE", "/home/me/token2024"),
    ]);
    assert_eq!(
        secrets.redact("blue4horse postgres /home/me/shop2024 /home/me/token2024"),
        "[redacted] postgres /home/me/shop2024 /home/me/token2024"
    );
    assert_eq!(
        secrets.find("\n\nblue4horse").map(|found| found.line),
        Some(3)
    );
}

#[test]
fn overlapping_secrets_leave_no_part_behind() {
    let secrets = learnt(&[("A_KEY", "abcd1234efgh"), ("B_KEY", "1234efgh5678")]);
    assert_eq!(secrets.redact("<abcd1234efgh5678>"), "<[redacted]>");
}

#[test]
fn a_password_is_a_secret_unless_its_host_is_this_machine() {
    let is_kept = |host| {
        let text = format!("Use postgres://app:app@{host}.");
        Secrets::default().redact(&text) == text
    };
    for host in [
        "localhost",
        "LOCALHOST:5432/app",
        "127.0.0.1/app",
        "[::1]:5432",
    ] {
        assert!(is_kept(host), "{host}");
    }
    for host in [
        "db",
        "localhost.example.com",
        "127.0.0.1.example.com",
        "10.0.0.1",
    ] {
        assert!(!is_kept(host), "{host}");
    }
}

#[test]
fn names_and_paths_in_secret_variables_are_no_secrets() {
    let secrets = learnt(&[
        ("SONAR_PROJECT_KEY", "acme-billing-service"),
        ("SSH_KEY", "/home/Me/.ssh/id_ed25519"),
        ("APP_KEY", "acme-payment-service"),
        ("AWS_SECRET_ACCESS_KEY", "/q7Zk2Rw9Xb4Nc6Vt"),
    ]);
    let text = "acme-billing-service /home/Me/.ssh/id_ed25519 acme-payment-service";
    let spared = secrets.sparing(&["/srv/acme-payment-service"]);
    assert_eq!(spared.redact(text), text);
    assert_eq!(spared.redact("/q7Zk2Rw9Xb4Nc6Vt"), REDACTED);
}
