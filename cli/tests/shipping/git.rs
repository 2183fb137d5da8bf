//! A real bare repository, on disk and behind `git daemon`.

use crate::relay::Relay;
use crate::servers::{free_port, wait_for_port};
use crate::support::Project;
use crate::support::samples::TOTAL_CASES;
use crate::{MAP, any_store};

fn shop_with_origin() -> Project {
    let project = Project::recorded_shop();
    let script = "git init -q --bare -b main ../shop.git && git -C ../shop.git config uploadpack.allowFilter true
        git remote add origin \"file://$(dirname \"$PWD\")/shop.git\" && git push -q origin main";
    project.shell(script).success();
    project
}

#[test]
fn life_cycle() {
    any_store::life_cycle(&mut shop_with_origin(), "../shop.git");
}

#[test]
fn only_what_is_lacking_travels() {
    crate::refreshed::only_what_is_lacking_travels(&mut shop_with_origin(), "../shop.git");
}

#[test]
fn pushes_at_once_all_survive() {
    any_store::pushes_at_once_all_survive(&shop_with_origin(), "origin");
}

#[test]
fn harmed_transfers_change_nothing() {
    let (project, port) = (shop_with_origin(), free_port());
    let serve = "git daemon --listen=127.0.0.1 --export-all --enable=receive-pack --base-path=\"$(dirname \"$PWD\")\"";
    let _daemon = project.start("bash", &["-c", &format!("{serve} --port={port}")]);
    wait_for_port(port);
    let relay = Relay::to(port);
    any_store::harmed_transfers_change_nothing(&project, &format!("git://127.0.0.1:{}/shop.git", relay.port), &relay);
}

#[test]
fn origin_is_the_default_and_no_clone_gains_refs_or_objects() {
    let mut project = shop_with_origin();
    let state = "git for-each-ref; git cat-file --batch-all-objects --batch-check; ls .git";
    let before = project.shell(state).stdout;
    project.map(&["push"]).success().says("to origin");
    assert_eq!(project.shell(state).stdout, before);
    project.shell("git ls-remote origin").success().prints("refs/impact/");

    for (folder, options) in [("full", ""), ("shallow", "--depth 1"), ("partial", "--filter=blob:none")] {
        project.shell(&format!("git clone -q {options} \"$(git remote get-url origin)\" ../{folder}")).success();
        project.cd(format!("../{folder}"));
        let before = project.shell(state).stdout;
        assert!(!before.contains("refs/impact"), "{before}");
        project.map(&["pull"]).success().says("pulled the map");
        assert_eq!(project.shell(state).stdout, before);
    }
}

#[test]
fn a_pull_request_at_depth_one_gets_the_map_of_its_base() {
    let mut project = shop_with_origin();
    project.map(&["push"]).success();
    let base = project.advance();
    project.map(&["push"]).success();
    project.advance();
    project.map(&["push"]).success();

    project.shell(&format!("git checkout -q -b topic {base}~")).success();
    project.edit_total();
    project.commit("Change the total");
    let merge = format!(
        "git checkout -q {base} && git merge -q --no-ff topic -m Merge && git push -q origin HEAD:refs/pull/1/merge
         origin=$(git remote get-url origin) && git init -q ../job && cd ../job && git remote add origin \"$origin\"
         git fetch -q --depth 1 origin refs/pull/1/merge && git checkout -q FETCH_HEAD"
    );
    project.shell(&merge).success();
    project.cd("../job");
    project.map(&["pull"]).success().prints(&base);
    assert_eq!(project.selected(&["--since-map"]), TOTAL_CASES);
    project.map(&["pull", "--commit", &base[..12]]).success().says("already current");
}

#[test]
fn a_shallow_clone_without_a_mapped_ancestor_goes_by_date_and_can_push() {
    let mut project = shop_with_origin();
    let mapped = project.head();
    project.map(&["push"]).success();
    project.commit_next_day();
    let tip = project.commit_next_day();
    project
        .shell("git push -q origin main && git clone -q --depth 1 \"$(git remote get-url origin)\" ../job")
        .success();
    project.cd("../job");
    project.map(&["pull"]).success().prints(&mapped).says("nearest by date");
    project.record(&[]).success();
    project.map(&["push", "--keep", "1"]).success().says("removed 1 older map");
    assert_eq!(project.published("origin"), [tip]);
}

#[test]
fn the_apps_of_one_repository_keep_their_own_maps() {
    let mut project = shop_with_origin();
    project.cd("back end");
    project.write_shop();
    project.write("impact.toml", "");
    project.commit_and_record();
    project.map(&["push"]).success();
    let pushed = project.bytes(MAP);
    project.shell("rm -r tmp").success();
    project.map(&["pull"]).success();
    assert!(project.bytes(MAP) == pushed);
    project.cd("..");
    project.map(&["pull"]).refuses(3, "does not have any map");
}

#[test]
fn a_password_in_the_address_is_never_shown() {
    let project = Project::recorded_shop();
    project.write("impact.toml", "[remote]\nretries = 0");
    let address = format!("http://dev:hunter2@127.0.0.1:{}/shop.git", free_port());
    project.run("git", &["remote", "add", "origin", &address]).success();
    for remote in [address.as_str(), "origin"] {
        let failed = project.map(&["push", remote]);
        assert!(!failed.refuses(3, "`git ls-remote` failed").stderr.contains("hunter2"), "{failed}");
    }
}
