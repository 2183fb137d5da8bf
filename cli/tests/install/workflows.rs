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

/// Prints a job as a script. What it uploads and downloads lies in `$ARTIFACTS`.
const AS_SCRIPT: &str = r#"
  all, name = YAML.load_file(ARGV[0]), ARGV[1]
  if (job = all[name])
    puts "cp -R $ARTIFACTS/. .", "trap '#{[*job['after_script'], "cp -R --parents #{job.dig('artifacts', 'paths', 0)} $ARTIFACTS || true"].join('; ')}' EXIT"
    puts job["script"]
  else
    steps = all["jobs"].fetch(name)["steps"]
    upload = steps.find { _1["uses"]&.include?("upload") }&.fetch("with")
    kept = upload && "$ARTIFACTS/#{upload['name'].sub('${{ matrix.node }}', '$NODE')}"
    puts "trap '[ ! -e #{upload['path']} ] || (mkdir -p #{kept} && cp #{upload['path']} #{kept})' EXIT" if upload
    steps.each do |step|
      with = step["with"]
      if step["uses"]&.include?("download")
        puts "mkdir -p #{with['path']}; cp -R $ARTIFACTS/#{with['pattern']}#{'/.' if with['merge-multiple']} #{with['path']} || true"
      end
      conditions = { nil => "true", "github.event_name == 'push'" => "[ $BRANCH = main ]", "needs.node.result != 'success'" => "[ -e $ARTIFACTS/failed ]" }
      puts "if #{conditions.fetch(step['if'])}; then #{step['run']}; fi" if step["run"]
    end
  end
"#;

/// Runs a job's commands as one of two nodes, in a clone of depth 1 that has installed gems which git does not ignore.
fn play(project: &Project, workflow: &str, (job, node): (&str, u8), branch: &str) -> Finished {
    let script = project.run("ruby", &["-ryaml", "-e", AS_SCRIPT, &in_checkout(workflow), job]);
    project.shell(&format!(
        r#"scratch=$(dirname "$PWD"); cd "$(mktemp -d "$scratch/job-XXXX")"
         git clone -q --depth 1 --branch {branch} "file://$scratch/shop.git" .
         git config "url.$scratch/.insteadOf" "http://impact:token@127.0.0.1/"
         mkdir -p vendor/bundle/ruby/3.4.0/gems/rack/lib && echo "X = $RANDOM" >vendor/bundle/ruby/3.4.0/gems/rack/lib/rack.rb
         NODE={node} CI_NODE_INDEX={node} BRANCH={branch} CI_COMMIT_BRANCH={branch}
         ARTIFACTS=$scratch/$(git rev-parse HEAD); mkdir -p $ARTIFACTS
         bundle() {{ shift; "$@"; }}
         {}"#,
        script.success().stdout
    ))
}

/// Gives what the two nodes and the last job did.
fn pipeline(project: &Project, workflow: &str, branch: &str) -> [Finished; 3] {
    project.shell(&format!("git push -q ../shop.git {branch}")).success();
    play(project, workflow, ("map", 1), branch).success();
    let [first, second] = [1, 2].map(|node| play(project, workflow, ("node", node), branch));
    if !(first.status.success() && second.status.success()) {
        project.shell("touch ../$(git rev-parse HEAD)/failed").success();
    }
    [first, second, play(project, workflow, (if workflow.contains("github") { "tests" } else { "merge" }, 1), branch)]
}

fn keeps_a_map_and_finds_a_branchs_failure(workflow: &str, has_specs: bool) {
    let mut project = Project::new();
    if !project.has_gem("rails") {
        return;
    }
    project.copy_from(in_checkout("scenarios/bases/rails").as_ref());
    project.shell("rm -r test/{controllers,integration,jobs,models} -f; git init -q --bare ../shop.git").success();
    if has_specs {
        project.shell("rm -r test").success();
        project.write("spec/boot_spec.rb", "RSpec.describe('Ruby') { it('adds') { expect(1 + 1).to eq 2 } }");
        let reads = "expect(File.read('app/views/invoice_mailer/reminder.text.erb')).to include 'Please pay'";
        project.write("spec/mail_spec.rb", format!("RSpec.describe('InvoiceMailer') {{ it('asks') {{ {reads} }} }}"));
    }
    let server = [("CI_SERVER_PROTOCOL", "http"), ("CI_SERVER_FQDN", "127.0.0.1"), ("CI_PROJECT_PATH", "shop")];
    let others = [("NODES", "2"), ("RAILS_ENV", "test"), ("IMPACT_PUSH_TOKEN", "token"), ("CI_DEFAULT_BRANCH", "main")];
    server.iter().chain(&others).for_each(|(name, value)| project.set_env(name, value));

    for readme in ["The first map is of the whole suite.", "The next adds a segment."] {
        project.write("README.md", readme);
        project.commit(readme);
        let jobs = pipeline(&project, workflow, "main");
        jobs.iter().for_each(|job| _ = job.success());
        jobs[2].says("pushed the map");
        project.set_env("CI_MERGE_REQUEST_DIFF_BASE_SHA", project.shell("git rev-parse HEAD").stdout.trim());
    }
    project.impact(&["map", "pull", "../shop.git"]).success();
    assert_eq!(project.select(&["--since-map"])["tests"], serde_json::json!([]));
    assert_eq!(project.map_info()["segments"], 2);

    project.shell("git checkout -q -b topic").success();
    project.edit("app/views/invoice_mailer/reminder.text.erb", "Please pay", "<%= raise %>");
    project.commit("Break the reminder");
    let [first, second, last] = pipeline(&project, workflow, "topic");
    let failed = |node: &Finished| node.status.code() == Some(1) && node.stdout.contains("InvoiceMailer");
    assert!(failed(&first) || failed(&second), "{first}\n{second}");
    assert!(!last.stderr.contains("pushed") && last.status.success() != workflow.contains("github"), "{last}");
}

#[test]
fn the_github_jobs() {
    [false, true].into_iter().for_each(|it| keeps_a_map_and_finds_a_branchs_failure("docs/ci/github.yml", it));
}

#[test]
fn the_gitlab_jobs() {
    [false, true].into_iter().for_each(|it| keeps_a_map_and_finds_a_branchs_failure("docs/ci/gitlab.yml", it));
}
