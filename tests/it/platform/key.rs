use crate::support::Sandbox;

pub const KEY: &str = "sk-ant-made-up-0123456789";

#[test]
fn without_a_keyring_the_variable_is_the_remedy() {
    let outcome = Sandbox::new().run_with_input(&["key", "set"], KEY);
    let outcome = outcome
        .exits(1)
        .says("no keyring")
        .says("set WATCHDOG_API_KEY instead");
    assert!(!outcome.to_string().contains(KEY));
}

#[test]
fn what_cannot_be_a_key_is_refused() {
    let sandbox = Sandbox::new();
    for input in [
        "",
        " \n",
        "two words",
        "two\nlines",
        "clé",
        &"x".repeat(5_000),
    ] {
        sandbox
            .run_with_input(&["key", "set"], input)
            .exits(2)
            .says("nothing was stored");
    }
}
