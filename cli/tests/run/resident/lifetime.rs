//! Starting, stopping and killing.

use std::os::unix::fs::PermissionsExt;

use super::{Served, await_end};
use crate::support::{IMPACT, Project};
use crate::wait_for;

/// Its test waits for as long as `../hold` exists.
fn waiting_app() -> Served {
    let value =
        "File.write('../next', $$); File.rename('../next', '../pid'); sleep 0.02 while File.exist?('../hold'); 1";
    Served::recorded(Served::app("", value))
}

#[test]
fn it_starts_once_keeps_no_pipe_and_stops_whole() {
    let project = Project::recorded_shop();
    project.impact(&["serve", "--status"]).success().prints("No resident");
    project.shell("cd lib; impact serve 3>&1 | cat").success().prints("is ready");
    let project = Served(project);
    let pids = project.pids();
    project.settle();
    assert!(pids.len() > 1 && project.pids() == pids);
    project.impact(&["serve", "--stop"]).success().prints("has stopped");
    await_end(&project, &pids);
    project.impact(&["serve", "--stop"]).success().prints("No resident");
}

#[test]
fn it_ends_when_idle_and_is_for_its_user_alone() {
    let (mut project, sockets) = (Project::recorded_shop(), tempfile::tempdir().unwrap());
    project.set_env("IMPACT_SOCKETS", sockets.path());
    project.impact(&["serve", "--idle", "1s"]).success();
    project.shell("until impact serve --status | grep -q 'No resident'; do sleep 0.1; done").success();
    let folder = sockets.path().read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    std::fs::set_permissions(folder, PermissionsExt::from_mode(0o755)).unwrap();
    project.impact(&["serve"]).refuses(3, "not a folder of yours alone");
}

#[test]
fn one_of_another_build_is_replaced() {
    let project = Project::recorded_shop();
    // Beside the binary, so that it finds the recorder.
    let other = tempfile::Builder::new()
        .make_in(std::path::Path::new(IMPACT).parent().unwrap(), |it| std::fs::hard_link(IMPACT, it));
    let other = other.unwrap();
    let status = project.run(other.path().to_str().unwrap(), &["serve", "--format", "json"]).success().json();
    let project = Served(project);
    project.edit_total();
    project.tested(1, &[]);
    await_end(&project, &[status["resident"]["pid"].as_u64().unwrap()]);
    assert!(project.status()["pid"].is_u64());
}

#[test]
fn no_kill_leaves_a_process_behind() {
    let project = waiting_app();
    for victim in ["client", "checkpoint", "resident"] {
        project.settle();
        project.shell("rm -f ../pid; touch ../hold").success();
        let pids = project.pids();
        let mut run = project.start(IMPACT, &["run", "--rerun", "--assume", "lib/app.rb"]);
        wait_for(&project, "../pid");
        let fork = project.read("../pid").parse().unwrap();
        match victim {
            "client" => run.kill(),
            "checkpoint" => _ = project.shell(&format!("kill -9 {}", pids.last().unwrap())).success(),
            _ => _ = project.shell(&format!("kill -9 {}; rm ../hold", pids[0])).success(),
        }
        await_end(&project, &[fork]);
        project.shell("rm -f ../hold").success();
        let finished = run.wait();
        assert!(victim == "client" || finished.status.success(), "{finished}");
        if victim == "resident" {
            await_end(&project, &pids);
        }
        project.impact(&["run", "--rerun", "--assume", "lib/app.rb"]).success();
    }
    project.settle();
    assert!(project.runs_all("", 0));
}

#[test]
fn a_signal_reaches_the_fork() {
    let project = waiting_app();
    project.shell("rm ../pid; touch ../hold").success();
    let run = project.start(IMPACT, &["run", "--assume", "lib/app.rb"]);
    wait_for(&project, "../pid");
    run.signal("TERM");
    run.wait().exits(1).prints("INTERRUPTED");
    await_end(&project, &[project.read("../pid").parse().unwrap()]);
}

#[test]
fn a_fork_has_the_callers_terminal() {
    let project =
        Served::recorded(Served::app("", "ENV['ASK'] ? (print 'value? '; $stdin.tty? && $stdin.gets.to_i) : 1"));
    let script = "screen, keys = PTY.spawn({ 'ASK' => '1' }, 'impact run -v --assume lib/app.rb')
        screen.expect('value? ') { keys.puts 1 }
        print screen.expect(/(OK|FAILED).*\\n/).first";
    project.run("ruby", &["-rpty", "-rexpect", "-e", script]).prints("OK: 1 passed");
    assert_eq!(project.forks(), 1);
}
