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

#[test]
fn a_password_in_an_address_may_hold_any_sign_but_a_variable_is_none() {
    let redact = |password: &str| {
        let text = format!("postgres://app:{password}@db.example.com/app");
        Secrets::default().redact(&text).into_owned()
    };
    for password in ["made$up,pass9", "p@ss:w(o)rd;&#'", "$ecret9", "pässwort"] {
        assert_eq!(redact(password), redact(REDACTED), "{password}");
    }
    for other in [
        "$DB_PASSWORD",
        "${PASS}",
        "$(pass)",
        "<password>",
        "80?to=me",
    ] {
        assert!(redact(other).contains(other), "{other}");
    }
}

#[test]
fn a_key_is_hidden_on_either_side_of_a_diff() {
    for sign in ["+", "-", " "] {
        let diff = format!("{sign}{}", private_key(&format!("\n{sign}")));
        assert_eq!(
            Secrets::default().redact(&diff),
            format!("{sign}{REDACTED}")
        );
    }
}

#[test]
fn an_env_file_gives_its_secrets_and_none_of_its_settings() {
    let file = "\u{feff}DB_PASSWORD=hunter2 # the old one\r\nexport SMTP_PASS='sword fish'\nuse nix\n\
        # OLD_TOKEN=\"blue\\\"horse\"\nACME=q7Zk2Rw9Xb4Nc6Vt\nURL=redis://:red4$horse@cache\n\
        SIGNING_KEY=\"first0123456789line\nsecond0123456789line\"\n\
        REGION=us-east-1\nMODEL=claude-sonnet-5-6\nPG_PASSWORD=postgres\nTLS_KEY=/etc/tls/a.key\n\
        APP_SECRET=${OTHER_SECRET}\nDB=postgres://app:app12345@localhost/app\n\
        NEXT_PUBLIC_MAP_KEY=pk0123456789map\n";
    let mut secrets = Secrets::default();
    secrets.learn_env_file(".env.example", file);
    assert_eq!(secrets.redact("hunter2"), "hunter2");
    secrets.learn_env_file("prod.env", file);
    for secret in [
        "hunter2",
        "sword fish",
        "blue\\\"horse",
        "q7Zk2Rw9Xb4Nc6Vt",
        "red4$horse",
        "second0123456789line",
    ] {
        assert_eq!(secrets.redact(secret), REDACTED);
    }
    let settings = "us-east-1 claude-sonnet-5-6 postgres /etc/tls/a.key ${OTHER_SECRET} app12345 \
        pk0123456789map";
    assert_eq!(secrets.redact(settings), settings);
}

proptest::proptest! {
    #![proptest_config(proptest::prelude::ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn a_fingerprint_hides_what_its_value_would(
        before in "\\PC{0,20}", secret in "[a-zé]{4,20}[0-9]{4}", after in "\\PC{0,20}", salt: u64,
    ) {
        let by_value = learnt(&[("A_TOKEN", &secret)]);
        let mut fingerprints = Vec::new();
        assert!(by_value.add_fingerprints(&mut fingerprints, salt));
        assert!(!by_value.add_fingerprints(&mut fingerprints, !salt));
        let by_fingerprint = Secrets::default().with_fingerprints(fingerprints);
        for text in [format!("{before}{secret}{after}{secret}"), before] {
            assert_eq!(by_fingerprint.redact(&text), by_value.redact(&text));
        }
    }
}

#[test]
fn the_password_of_an_address_in_an_env_file_is_hidden_by_itself_too() {
    let mut secrets = Secrets::default();
    let file = "URL=postgres://pat:hunter2x@db/shop\nLOCAL=postgres://pat:postgres@db/shop\n";
    secrets.learn_env_file(".env", file);
    assert_eq!(
        secrets.redact("hunter2x, postgres"),
        format!("{REDACTED}, postgres")
    );
}
