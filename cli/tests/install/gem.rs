//! The platform gem. It is packed from the binary and the extensions that are already built.

use std::env::consts::DLL_EXTENSION;
use std::path::Path;

use crate::in_checkout;
use crate::support::answers::cases;
use crate::support::samples::TOTAL_CASES;
use crate::support::{IMPACT, Project, quote};

/// A gemrc, such as that of conda-forge's Ruby, would overrule GEM_HOME.
const INSTALL: &str = "gem install --local --no-document --install-dir \"$GEM_HOME\"";

/// `VERSION=PATH` for the project's Ruby, in the order in which the recorder looks.
fn extension(project: &Project) -> String {
    let version = project.run("ruby", &["-e", r"print RUBY_VERSION[/\d+\.\d+/]"]).success().stdout.clone();
    let stem = in_checkout(&format!("ruby/lib/impact_recorder/native/{version}/libimpact_recorder"));
    let beside = Path::new(IMPACT).with_file_name(format!("libimpact_recorder.{DLL_EXTENSION}"));
    let built = [format!("{stem}.so"), format!("{stem}.bundle")].into_iter().find(|path| Path::new(path).exists());
    format!("{version}={}", built.unwrap_or_else(|| beside.to_string_lossy().into_owned()))
}

/// Leaves the project with an empty GEM_HOME, and on PATH neither the checkout's binary nor Rust.
fn isolate(project: &mut Project) {
    let gems = project.path("../my gems");
    let found = project
        .shell("dirname \"$(command -v ruby)\" \"$(command -v git)\"; ruby -e 'puts Gem.path.join(?:)'")
        .success()
        .stdout
        .clone();
    let [ruby, git, gem_path] = found.lines().collect::<Vec<_>>()[..] else { panic!("unexpected: {found}") };
    let (gems, own) = (gems.display(), project.path("../bin"));
    project.set_env("PATH", format!("{}:{gems}/bin:{ruby}:{git}:/usr/bin:/bin", own.display()));
    project.set_env("GEM_HOME", gems.to_string());
    project.set_env("GEM_PATH", format!("{gems}:{gem_path}"));
    project.set_env("CARGO", "false");
    project.shell("mkdir ../bin").success();
}

/// Copies the binary as if to another machine: the folders that it was built in are not there.
fn copy_far_away(project: &Project, to: &str) {
    let script = "bytes = File.binread(ARGV[0])
        ARGV[2..].each { |folder| bytes = bytes.gsub(folder.b, folder.b.tr('a-y', 'b-z')) }
        File.binwrite(ARGV[1], bytes, perm: 0o755)";
    let built =
        [Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("run"), Path::new(IMPACT).with_file_name("build")];
    let [sources, target] = built.each_ref().map(|folder| folder.to_str().expect("a path in UTF-8"));
    project.run("ruby", &["-e", script, IMPACT, to, sources, target]).success();
}

fn use_the_gem(project: &mut Project, package: &str) {
    isolate(project);
    copy_far_away(project, "../alone");
    project.shell("../alone record").refuses(3, "gem install");

    project.shell(&format!("{INSTALL} {package}")).success();
    project.shell("impact record").success().says("7 tests in 4 files");
    project.shell("impact select --max nothing").exits(2);
    project.shell("impact doctor").success().prints("my gems/gems/impact-");
    project.shell("rm -r tmp && ../alone record").success().says("7 tests in 4 files");
    project.shell("ruby -e 'require \"impact\"; require \"impact/rake_task\"; exit !defined?(Impact)'").success();

    project.edit_total();
    // Any Ruby would die of this.
    let selection = project.shell("RUBYOPT=-rnothing impact select --format json").success().json();
    assert_eq!(cases(&selection), TOTAL_CASES);
    project.shell("impact run").exits(1).prints("CartTest#test_total");
}

/// The gem is installed, with the binary as its command.
fn install_again(project: &Project, package: &str) {
    let is_native = "RUBYOPT=-rnothing impact --version";
    project.shell(&format!("{INSTALL} {package} && {is_native}")).success();
    project.shell("gem uninstall --executables impact && ! test -L \"$GEM_HOME/bin/impact\"").success();
    // RubyGems' own script is left wherever the folder for commands is in doubt.
    project.shell(&format!("PATH=${{PATH#*gems/bin:}} {INSTALL} --bindir ../bin {package}")).success();
    project.shell("impact doctor").success().prints("is a script");
    project.shell("ln -sf \"$(impact doctor --print binary)\" ../bin/impact").success();
    project.shell(is_native).success();
}

#[test]
fn a_copy_of_the_binary_records() {
    let mut project = Project::shop();
    isolate(&mut project);
    project.shell(&format!("cp {} ../bin && impact record", quote(IMPACT))).success().says("7 tests in 4 files");
}

#[test]
fn a_binary_without_the_gem_still_runs_and_prunes() {
    let sums = [("two", "assert_equal 2, sum(1, 1)"), ("same", "assert_equal 2, sum(1, 1)")];
    let mut project = Project::app("def sum(a, b)\n  a.zero? ? b : a + b\nend\n", &sums);
    project.commit_and_record();
    isolate(&mut project);
    project.set_env("XDG_CACHE_HOME", project.path("../my cache"));
    copy_far_away(&project, "../bin/impact");
    let pruned = project.shell("impact prune report --baseline 0 --confirm --json").success().json();
    assert_eq!(pruned["candidates"][0]["safe"], true, "{pruned:#}");
    project.edit("lib/app.rb", "a + b", "a - b");
    project.shell("impact run").exits(1).prints("AppTest#test_two");

    // The binary has to carry every file of these two, but for the resident, which needs the extension.
    let library = quote(&in_checkout("ruby/lib"));
    let compare = format!(
        "for name in impact_{{runner,branches}}; do diff -r -x 'resident*' ../my*/impact/*/$name {library}/$name; done"
    );
    project.shell(&compare).success();
}

#[test]
fn one_platform_gem_records_and_selects_on_the_oldest_and_the_newest_ruby() {
    let (mut projects, mut newest) = (vec![Project::shop()], Project::shop());
    if newest.use_newest_ruby() {
        projects.push(newest);
    }
    let extensions: Vec<String> = projects.iter().map(|project| quote(&extension(project))).collect();
    // Its symbols are most of a debug binary, and so of the time that packing takes.
    let pack = format!(
        "strip -o ../stripped {} && {} ../pkg ../stripped {}",
        quote(IMPACT),
        quote(&in_checkout("bin/pack-gem")),
        extensions.join(" ")
    );
    let package = quote(projects[0].shell(&pack).success().stdout.trim());
    let listed = projects[0].shell(&format!("gem specification {package} files")).success().stdout.clone();
    for part in ["lib/impact_runner.rb", "lib/impact_branches.rb", "tasks/impact/railtie.rb", "sig/impact_recorder.rbs"]
    {
        assert!(listed.contains(&format!("ruby/{part}")), "{part} is not in {listed}");
    }
    projects.iter_mut().for_each(|project| use_the_gem(project, &package));
    install_again(&projects[0], &package);
}

#[test]
fn the_source_gem_has_all_that_cargo_reads_and_says_that_it_needs_cargo() {
    let mut project = Project::without_git();
    let build = format!("here=$PWD; cd {}; gem build impact.gemspec -o \"$here/impact.gem\"", quote(&in_checkout("")));
    project.shell(&build).success();
    project.shell("gem unpack impact.gem && ! find impact -name '*.so' -o -name libexec | grep .").success();
    let manifest = project.path("impact/Cargo.toml");
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let read = cargo.args(["metadata", "--offline", "--no-deps", "--manifest-path"]).arg(manifest).output();
    assert!(read.as_ref().is_ok_and(|read| read.status.success()), "{read:?}");

    isolate(&mut project);
    let refused = project.shell(&format!("{INSTALL} impact.gem 2>&1"));
    refused.exits(1).prints("Building impact needs cargo");
}
