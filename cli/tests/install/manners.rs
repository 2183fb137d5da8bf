//! Help, completions and colour.

use crate::support::Project;

#[test]
fn every_command_has_examples_in_its_help() {
    let project = Project::without_git();
    project.impact(&["--version"]).success().prints(concat!("impact ", env!("CARGO_PKG_VERSION")));
    for parent in [&[][..], &["map"]] {
        let help = project.impact(&[parent, &["--help"]].concat()).success().prints("Examples:").stdout.clone();
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let commands: Vec<&str> = listed.filter_map(|line| line.split_whitespace().next()).collect();
        assert!(commands.len() > 5, "{help}");
        for command in commands.into_iter().filter(|command| *command != "help") {
            project.impact(&[parent, &[command, "--help"]].concat()).success().prints("Examples:");
        }
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let project = Project::without_git();
    let complete = "eval \"$(impact completions bash)\"; set +e
        COMP_WORDS=(impact map pu) COMP_CWORD=2; _impact impact pu map; echo \"${COMPREPLY[*]}\"
        COMP_WORDS=(impact select --spl) COMP_CWORD=2; _impact impact --spl select; echo \"${COMPREPLY[*]}\"";
    assert_eq!(project.shell(complete).success().stdout, "push pull\n--split\n");
    for shell in ["zsh", "fish"] {
        project.impact(&["completions", shell]).success().prints("since-map");
    }
    project.impact(&["completions", "dos"]).exits(2).says("bash");
}

#[test]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    let mut project = Project::without_git();
    let is_coloured =
        |project: &Project, argument| project.impact_on_terminal(&[argument]).prints("impact").stdout.contains('\x1b');
    assert!(is_coloured(&project, "select") && is_coloured(&project, "--help"));
    project.set_env("NO_COLOR", "1");
    assert!(!is_coloured(&project, "select") && !is_coloured(&project, "--help"));
}
