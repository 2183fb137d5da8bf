//! The release workflow, and those that docs/ci.md offers. No CI service runs them here.

use crate::in_checkout;
use crate::support::{Finished, Project, tools};

#[test]
fn the_github_workflows_pass_actionlint() {
    let Some(actionlint) = tools::find("actionlint") else { return };
    let shellcheck = format!("-shellcheck={}", actionlint.with_file_name("shellcheck").display());
    let workflows = [".github/workflows/release.yml", "docs/ci/github.yml"].map(in_checkout);
    Project::without_git().run(&actionlint.to_string_lossy(), &[&shellcheck, &workflows[0], &workflows[1]]).success();
}

/// Runs a job's own `script` as one of two nodes, in a clone of depth 1 that has the artifacts of earlier jobs.
fn play_gitlab_job(project: &mut Project, job: &str, node: u8, branch: &str) -> Finished {
    let read = "puts YAML.load_file(ARGV[0])[ARGV[1]].fetch('script')";
    let script = project.run("ruby", &["-ryaml", "-e", read, &in_checkout("docs/ci/gitlab.yml"), job]).stdout;
    project.set_env("CI_NODE_INDEX", node.to_string());
    project.shell(&format!(
        "scratch=$(dirname \"$PWD\"); cd \"$(mktemp -d \"$scratch/job-XXXX\")\"
         git clone -q --depth 1 --branch {branch} \"file://$scratch/shop.git\" .
         git config \"url.$scratch/.insteadOf\" \"http://impact:token@127.0.0.1/\"
         mkdir -p tmp/impact \"$scratch/{branch}\"; cp -R \"$scratch/{branch}/.\" tmp/impact
         trap '[ {job} = selected ] || cp -R tmp/impact/. \"$scratch/{branch}\"' EXIT
         set -o pipefail
         {script}"
    ))
}

#[test]
fn the_gitlab_jobs_publish_a_map_and_find_a_merge_requests_failure() {
    let mut project = Project::new();
    if !project.has_gem("rails") {
        return;
    }
    project.copy_from(in_checkout("scenarios/bases/rails").as_ref());
    project.commit("Add the app");
    project.shell("git checkout -q -b topic").success();
    project.edit("app/views/invoice_mailer/reminder.text.erb", "Please pay", "<%= raise %>");
    project.commit("Break the reminder");
    project.shell("git clone -q --bare . ../shop.git").success();
    let server = [("CI_SERVER_PROTOCOL", "http"), ("CI_SERVER_FQDN", "127.0.0.1"), ("CI_PROJECT_PATH", "shop")];
    for (name, value) in [("NODES", "2"), ("RAILS_ENV", "test"), ("IMPACT_PUSH_TOKEN", "token")].iter().chain(&server) {
        project.set_env(name, value);
    }

    play_gitlab_job(&mut project, "record", 1, "main").success();
    play_gitlab_job(&mut project, "publish", 1, "main").exits(3).says("a node's map is missing");
    play_gitlab_job(&mut project, "record", 2, "main").success();
    play_gitlab_job(&mut project, "publish", 1, "main").success().says("pushed the map");
    play_gitlab_job(&mut project, "plan", 1, "topic").success().says("pulled the map");
    let nodes = [1, 2].map(|node| play_gitlab_job(&mut project, "selected", node, "topic"));
    assert!(nodes.iter().all(|node| node.stdout.starts_with("warning: this is only part")), "{}", nodes[0]);
    let failed = |node: &Finished| node.status.code() == Some(1) && node.stdout.contains("InvoiceMailerTest");
    assert!(nodes.iter().any(failed), "{}\n{}", nodes[0], nodes[1]);
}
