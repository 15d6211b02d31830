//! What steers the work though no commit holds it: the agent's settings and instructions, and hooks.

use std::fs;
use std::path::{Component, Path, PathBuf};

use ignore::WalkBuilder;

use super::ignoring::hide_folder;
use crate::model::Profile;
use crate::model::text::quoted_list;
use crate::workspace::relocation::transfer::small_text;
use crate::workspace::repo::{Error, Git, Result};

/// The folder among the agent's rules for the instructions from above the repository.
const FROM_ABOVE: &str = "from-above";

/// The files and folders of that kind among the `ignored` ones, which are named from the top.
pub fn ignored_files(
    top: &Path,
    project: &Path,
    ignored: &[PathBuf],
    agent: &Profile,
) -> Vec<PathBuf> {
    let steers = |path: &&PathBuf| {
        let mut names = path.iter();
        names.any(|name| agent.steering.iter().any(|known| name == *known))
    };
    let mut found = Vec::from_iter(ignored.iter().filter(steers).map(|path| top.join(path)));
    let places = project.ancestors().take_while(|one| one.starts_with(top));
    let usual = places.flat_map(|place| agent.steering.iter().map(|name| place.join(name)));
    let hooks = hooks_folder(top).filter(|folder| is_in_checkout(folder));
    // Git names only the highest folder that it ignores, which may lie above one of these or in it.
    for wanted in usual.chain(hooks.map(|folder| top.join(folder))) {
        for path in ignored.iter().map(|path| top.join(path)) {
            if path.starts_with(&wanted) {
                found.push(path);
            } else if wanted.starts_with(&path) {
                found.push(wanted.clone());
            }
        }
    }
    found
}

/// `core.hooksPath`, if it is relative. Git then looks for it from each worktree's own top.
fn hooks_folder(top: &Path) -> Option<PathBuf> {
    let setting = Git::at_top(top).run_blocking(&["config", "--type=path", "core.hooksPath"]);
    let setting = PathBuf::from(setting.ok()?);
    let folder = PathBuf::from_iter(
        setting
            .components()
            .filter(|part| *part != Component::CurDir),
    );
    Some(folder).filter(|folder| !folder.has_root() && folder.parent().is_some())
}

fn is_in_checkout(path: &Path) -> bool {
    path.iter().all(|name| name != ".." && name != ".git")
}

/// The instructions that a session in the checkout reads from the folders above it, the highest
/// first. Those in a folder above `root` are left out, since it reads them there too.
fn instructions_above(top: &Path, root: &Path, agent: &Profile) -> Vec<PathBuf> {
    let mut above = Vec::from_iter(top.ancestors().skip(1).filter(|one| !root.starts_with(one)));
    above.reverse();
    let places = above
        .iter()
        .flat_map(|folder| agent.instructions.iter().map(|name| folder.join(name)));
    let walk = |place: PathBuf| {
        let mut walk = WalkBuilder::new(place);
        walk.standard_filters(false)
            .follow_links(true)
            .sort_by_file_name(Ord::cmp);
        walk.build().flatten().map(ignore::DirEntry::into_path)
    };
    let is_markdown =
        |file: &PathBuf| file.is_file() && file.extension().is_some_and(|own| own == "md");
    places.flat_map(walk).filter(is_markdown).collect()
}

/// A link on the way to the agent's rules may lead to the person's own.
fn can_take_rules(top: &Path, agent: &Profile) -> bool {
    let mut way = Path::new(agent.rules).ancestors();
    !way.any(|folder| folder.parent().is_some() && top.join(folder).is_symlink())
}

/// A worktree lies elsewhere, so it gets the instructions from above the checkout as rules of its own.
pub fn bring_instructions(top: &Path, root: &Path, agent: &Profile) -> Result<()> {
    let files = instructions_above(top, root, agent);
    if files.is_empty() || !can_take_rules(root, agent) {
        return Ok(());
    }
    let folder = root.join(agent.rules).join(FROM_ABOVE);
    fs::create_dir_all(&folder).map_err(Error::at(&folder))?;
    hide_folder(root, &folder)?;
    for (number, file) in files.iter().enumerate() {
        fs::copy(file, folder.join(format!("{number:02}.md"))).map_err(Error::at(file))?;
    }
    Ok(())
}

/// `root` is where the worktree will be.
pub fn shortcomings(top: &Path, root: &Path, agent: &Profile) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(folder) = hooks_folder(top).filter(|folder| !is_in_checkout(folder)) {
        warnings.push(format!(
            "your git hooks will not run in a worktree, from which core.hooksPath ({}) leads nowhere; set it to a full path",
            folder.display()
        ));
    }
    let mut lost = Vec::new();
    for file in instructions_above(top, root, agent) {
        let real = dunce::canonicalize(&file).ok();
        let text = real.and_then(|real| small_text(&real)).unwrap_or_default();
        let mentions = text
            .split_whitespace()
            .filter_map(|word| word.strip_prefix(agent.mention.sign()));
        let imports = mentions.filter(|path| Path::new(path).is_relative());
        lost.extend(
            imports
                .map(|path| file.with_file_name(path))
                .filter(|path| path.is_file()),
        );
        lost.extend(Some(file).filter(|_| !can_take_rules(top, agent)));
    }
    if !lost.is_empty() {
        let names = Vec::from_iter(lost.iter().map(|file| file.display().to_string()));
        warnings.push(format!(
            "a worktree will lack the instructions in {}; put what the work needs of them in the repository",
            quoted_list(&names)
        ));
    }
    warnings
}
