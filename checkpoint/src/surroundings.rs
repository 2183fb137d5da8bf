//! What surrounds a process that waits between runs: its variables, and the editor at work beside it.

/// Ruby, C libraries, Bundler and child processes read these where no probe sees it.
const READ_NATIVELY: &str = "BUNDLE DYLD_ GEM GIT_ HOME IMPACT_ LANG LC_ LD_ MAGICK MALLOC MYSQL OPENSSL PATH PG \
    RUBY SQLITE SSL TMPDIR TZ VIPS";

pub fn is_read_natively(variable: &str) -> bool {
    READ_NATIVELY.split(' ').any(|prefix| variable.starts_with(prefix))
}

pub fn is_shell_bookkeeping(variable: &str) -> bool {
    ["_", "OLDPWD", "SHLVL"].contains(&variable)
}

/// The swap files, locks and backups of Vim, Emacs and JetBrains' editors.
pub fn is_editors_file(name: &str) -> bool {
    name == "4913"
        || name.starts_with(".#")
        || ["~", "#", ".swp", ".swx", "___jb_tmp___", "___jb_old___"].iter().any(|ending| name.ends_with(ending))
}
