//! `select` asks the resident what has changed, and gets what a scan would find.

use super::Served;
use crate::support::Project;

#[test]
fn no_save_is_missed() {
    let project = Served::new(Project::recorded_shop());
    let steps = [
        "sed -i 's/@prices.sum/@prices.max/' lib/cart.rb",
        "mkdir -p lib/deep/er; echo 'A = 1' > lib/deep/er/a.rb",
        "echo 'A = 2' > lib/deep/er/b.rb",
        "mv lib/deep lib/moved",
        "echo 'A = 3' > lib/moved/er/c.rb; rm lib/tax.rb",
        "echo moved/ >> .git/info/exclude",
        "git add -f lib/moved/er/a.rb",
        "git commit -qm Move; echo 'A = 4' > lib/moved/er/a.rb",
        "git add -u; git status; echo 'A = 5' > lib/moved/er/a.rb",
        "git rm -qf --cached lib/moved/er/a.rb",
        "git reset -q; git update-index --skip-worktree lib/moved/er/a.rb",
        "git update-index --no-skip-worktree lib/moved/er/a.rb",
        "git checkout -q .; chmod +x lib/invoice.rb",
        "mkdir many; for n in $(seq 300); do echo $n > many/$n.txt; done",
        "rm -r many lib/moved; git stash -q",
    ];
    for step in steps {
        let script = format!(
            "{step}
            impact select --format json > ../watched; IMPACT_SOCKETS=/nowhere impact select --format json > ../scanned"
        );
        project.shell(&script).success();
        assert_eq!(project.read("../watched"), project.read("../scanned"), "{step}");
    }
}
