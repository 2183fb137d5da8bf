//! Settings and credentials from the environment.

/// CI systems set a secret that is missing to the empty string, and a pasted one often ends in a newline.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
