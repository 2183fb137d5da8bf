//! Environment variables, and the files that set them.

/// They describe a machine, a shell, a CI job or how tests are launched, and differ without anything having changed.
const ORDINARY: &str = "_ APP_ENV BACKTRACE CI COLORTERM COLUMNS CONTINUOUS_INTEGRATION DISPLAY EDITOR HOME HOST HOSTNAME \
    LANG LANGUAGE LINES LOGNAME LS_COLORS MAIL NO_COLOR OLDPWD PAGER PATH PWD RACK_ENV RAILS_ENV RUBYLIB RUBYOPT SEED SHELL \
    SHLVL TEMP TERM TEST_ENV_NUMBER TMP TMPDIR USER USERNAME USERPROFILE VISUAL";
const ORDINARY_PREFIXES: &str = "ASDF_ BUILDKITE BUNDLE_ BUNDLER_ CI_ CIRCLE GEM_ GITHUB_ GITLAB_ IMPACT_ JENKINS_ LC_ MISE_ \
    PARALLEL_ RBENV_ RUNNER_ SEMAPHORE SSH_ TERM_ TMUX TRAVIS XDG_ rvm_";

pub fn is_ordinary_variable(name: &str) -> bool {
    ORDINARY.split(' ').any(|ordinary| ordinary == name)
        || ORDINARY_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
}

pub fn is_dotenv(path: &str) -> bool {
    let name = crate::text::file_name(path);
    name.ends_with(".env") || name.starts_with(".env.")
}
