//! Links the program at a fixed address on Linux with glibc.
//!
//! Claude Code starts `hook` at every turn of every session, and relocating the program's tables
//! was most of what that cost. Stack, heap and libraries are still placed at random.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=src/build.rs");
    let target = |part| env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default();
    if target("OS") == "linux"
        && target("ENV") == "gnu"
        && !target("FEATURE").contains("crt-static")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
