//! `impact watch`, on a pseudo-terminal and as a stream of events.

use crate::support::samples::{skip, test_file};
use crate::support::{Finished, Project};

/// `see` waits for some text on the terminal, and `keys` types on it.
fn on_terminal(project: &Project, script: &str) -> Finished {
    let frame = format!(
        "$screen, keys, pid = PTY.spawn({{ 'TERM' => 'xterm' }}, 'sh', '-c', 'impact watch; echo status $?; stty -a')
        def see(text) = print($screen.expect(text, 60)&.first || abort(\"no #{{text}}\"))
        {script}"
    );
    project.run("ruby", &["-rpty", "-rexpect", "-e", &frame])
}

/// `upto` gives the events up to the next of a name, and `runs` the causes of those that start before it waits.
fn with_events(project: &Project, script: &str) -> Finished {
    let frame = format!(
        "$events = IO.popen(%w[impact watch --format json])
        def upto(name) = [].tap {{ |all| all << JSON.parse($events.gets) until all.last&.fetch('event') == name }}
        def runs = upto('waiting').select {{ _1['event'] == 'started' }}.map {{ _1['files'] }}
        def save(path, old, new) = File.write(path, File.read(path).sub(old, new))
        upto('waiting')
        {script}
        Process.kill('INT', $events.pid)
        $events.read
        $events.close
        exit $?.success?"
    );
    project.run("ruby", &["-rjson", "-e", &frame])
}

#[test]
fn a_save_shows_its_failure_and_the_keys_work() {
    let project = Project::recorded_shop();
    let script = "see 'Waiting for a save'
        File.write('lib/tax.rb', File.read('lib/tax.rb').sub('10', '5'))
        ['Changed: lib/tax.rb', 'Failed:', 'Expected', 'implicated: Tax.on', 'FAILED: 3 newly failing', 'q: quit'].each { see _1 }
        keys.print 'f'
        ['The failures again', 'FAILED: 3 newly failing', 'q: quit'].each { see _1 }
        keys.print 'a'
        ['The whole suite', '4 passed', 'q: quit'].each { see _1 }
        keys.print 'q'
        ['status 0', ' icanon', ' echo '].each { see _1 }";
    on_terminal(&project, script).success();
    project.shell("until impact serve --status | grep -q 'No resident'; do sleep 0.05; done").success();
}

#[test]
fn a_save_in_steps_a_burst_and_a_switch_of_branch_each_give_one_run() {
    let project = Project::recorded_shop();
    project.shell("git checkout -qb other; sed -i 's/10/10.0/' lib/tax.rb; echo more >> README.md; git commit -qam Other; git checkout -q main").success();
    let script = "text = File.read('lib/cart.rb')
        File.rename('lib/cart.rb', 'lib/cart.rb~'); sleep 0.1
        File.write('lib/cart.rb', ''); sleep 0.1
        File.write('lib/cart.rb', text.sub('sum', 'sum(0)')); File.delete('lib/cart.rb~')
        p runs
        File.write('lib/cart.rb', File.read('lib/cart.rb'))
        system('git', 'checkout', '-q', 'other')
        p runs
        Dir.mkdir('docs'); 1000.times { File.write(\"docs/#{_1}.md\", _1) }
        p runs.map(&:size)";
    with_events(&project, script).success().prints("[[\"lib/cart.rb\"]]\n[[\"README.md\", \"lib/tax.rb\"]]\n[1000]\n");
}

#[test]
fn a_new_save_cancels_a_run_and_what_a_run_writes_starts_none() {
    let project = Project::app("module App\n  def self.value = 1\nend\n", &[]);
    let body = "File.write('docs/report.md', rand); sleep 100 if App.value == 2; assert_equal 1, App.value";
    project.write("test/app_test.rb", test_file("AppTest", &[("value", body)]));
    project.write("docs/report.md", "");
    project.commit_and_record();
    let script = "report = File.read('docs/report.md')
        save 'lib/app.rb', '1', '2'
        sleep 0.02 while File.read('docs/report.md') == report
        save 'lib/app.rb', '2', '3'
        events = upto('waiting')
        p events.map { _1['event'] } - %w[round progress warning]
        failure = events.find { _1['event'] == 'failed' }
        p [failure['name'], failure['implicated'].grep(/App/)]
        save 'lib/app.rb', '3', '1'
        p runs";
    with_events(&project, script).success().prints(
        r#"["started", "cancelled", "started", "failed", "finished", "waiting"]
["AppTest#test_value", ["App.value"]]
[["lib/app.rb"]]"#,
    );
}

#[test]
fn at_the_limit_of_watches_it_says_so_and_scans() {
    let project = Project::recorded_shop();
    // A user namespace has limits of its own.
    let limited =
        "#!/bin/sh\nexec unshare -r sh -ec 'echo 1 > /proc/sys/user/max_inotify_watches; exec \"$@\"' - \"$@\"\n";
    project.write("../limited", limited);
    if !project.shell("chmod +x ../limited; ../limited true").status.success() {
        return skip("there are no user namespaces here");
    }
    let sockets = tempfile::tempdir().unwrap();
    let script = "$events = IO.popen([{ 'IMPACT_SOCKETS' => ARGV[0] }, *%w[../limited impact watch --format json]])
        $events.each_line.find { print _1; _1.include?('waiting') }
        File.write('lib/tax.rb', File.read('lib/tax.rb').sub('10', '5'))
        print $events.each_line.find { _1.include?('finished') }
        Process.kill('INT', $events.pid)";
    let finished = project.run("ruby", &["-e", script, sockets.path().to_str().unwrap()]);
    finished.success().prints("fs.inotify.max_user_watches").prints("newly_failing");
}
