//! Asks ssh which host a name stands for in the person's ssh config.

use super::git::Git;

/// `None` if ssh cannot say. It only reads its config, and connects to nothing.
pub async fn host_name(git: Git<'_>, alias: &str) -> Option<String> {
    let ssh = command(git).await;
    // PuTTY has no such option, and may say so in a dialog.
    if ssh.to_lowercase().contains("plink") {
        return None;
    }
    // Git runs it, so that it is the ssh and the shell that a push would use, on Windows too.
    let definition = format!("alias.watchdog-ssh-config=!{ssh} -G");
    let ask = ["-c", &definition, "watchdog-ssh-config", alias];
    let settings = git.run(&ask).await.ok()?;
    let mut lines = settings.lines();
    let name = lines.find_map(|line| line.strip_prefix("hostname "))?;
    Some(name.trim().into())
}

/// In git's own order of precedence.
async fn command(git: Git<'_>) -> String {
    if let Some(command) = git.env.get("GIT_SSH_COMMAND") {
        return command.clone();
    }
    let program = git.env.get("GIT_SSH").map_or("ssh", String::as_str);
    let configured = git.run(&["config", "core.sshCommand"]).await;
    configured.unwrap_or_else(|_| shell_words::quote(program).into())
}
