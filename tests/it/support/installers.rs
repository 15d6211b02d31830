//! The real installers for Python and Node, with no registry.

use std::path::Path;

use super::Sandbox;

impl Sandbox {
    /// Gives the sandbox these installers, which then find packages only among the stored wheels.
    pub fn add_installers(&mut self) {
        let folder = std::env::var_os("WATCHDOG_TEST_INSTALLERS")
            .expect("set WATCHDOG_TEST_INSTALLERS as .ci/setup.d/environments.sh does");
        let folder = Path::new(&folder);
        for (bin, names) in [
            ("python/bin", &["uv", "poetry"][..]),
            ("node_modules/.bin", &["pnpm", "yarn", "tsc"]),
        ] {
            names
                .iter()
                .for_each(|name| self.link(name, folder.join(bin).join(name)));
        }
        self.set_env("PIP_NO_INDEX", "1")
            .set_env("PIP_FIND_LINKS", folder.join("wheels"))
            .set_env("UV_OFFLINE", "1")
            .set_env("UV_FIND_LINKS", folder.join("wheels"))
            .set_env("npm_config_offline", "true")
            .set_env("npm_config_update_notifier", "false");
    }
}
