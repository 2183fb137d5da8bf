//! The release workflow, and those that docs/ci.md offers. No CI service runs them here.

use crate::in_checkout;
use crate::support::{Project, tools};

#[test]
fn the_github_workflows_pass_actionlint() {
    let Some(actionlint) = tools::find("actionlint") else { return };
    let shellcheck = format!("-shellcheck={}", actionlint.with_file_name("shellcheck").display());
    let workflows = [".github/workflows/release.yml", "docs/ci/github.yml"].map(in_checkout);
    Project::without_git().run(&actionlint.to_string_lossy(), &[&shellcheck, &workflows[0], &workflows[1]]).success();
}
