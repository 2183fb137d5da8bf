//! Which of a remote's maps suits a checkout best.

use impact_selector::Result;
use impact_selector::git::Repo;

use crate::Name;

const MOST_COMMITS: &str = "--max-count=20000";

/// HEAD and its ancestors, nearest first.
#[derive(Default)]
pub struct History {
    pub commits: Vec<String>,
    /// When HEAD was committed.
    head_time: u64,
}

impl History {
    pub fn of_head(repo: &Repo) -> Result<Self> {
        let Some(head) = repo.head()?.map(|id| id.to_string()) else { return Ok(Self::default()) };
        let listed = repo.git(&["rev-list", "--date-order", "--parents", MOST_COMMITS, &head, "--"])?;
        let (mut commits, mut beyond, is_shallow) = (Vec::new(), Vec::new(), repo.is_shallow());
        for line in String::from_utf8_lossy(&listed).lines() {
            let (commit, parents) = line.split_once(' ').unwrap_or((line, ""));
            commits.push(commit.to_owned());
            // A shallow clone hides the parents of its oldest commits, but the commits still name them.
            // A pull request's merge commit names its base first.
            if is_shallow && parents.is_empty() {
                beyond.extend(headers(repo, commit, "parent "));
            }
        }
        commits.extend(beyond);
        Ok(Self { commits, head_time: commit_time(repo, &head).unwrap_or(u64::MAX) })
    }

    /// How many commits are nearer than this one; None if it is not known to be an ancestor.
    pub fn distance(&self, commit: &str) -> Option<usize> {
        self.commits.iter().position(|known| known == commit)
    }

    /// The map of the nearest ancestor; else of the last commit made before HEAD; else of the first after it.
    pub fn nearest<'a>(&self, names: &'a [Name]) -> Option<&'a Name> {
        let mapped: std::collections::BTreeSet<&String> = names.iter().map(|name| &name.commit).collect();
        let by_time = |name: &&Name| (name.committed_at, name.pushed_at);
        let earlier = || names.iter().filter(|name| name.committed_at <= self.head_time).max_by_key(by_time);
        let commit = (self.commits.iter().find(|commit| mapped.contains(commit)))
            .or_else(|| earlier().or_else(|| names.iter().min_by_key(by_time)).map(|name| &name.commit))?;
        latest_of(names, commit)
    }
}

/// The last push for a commit.
pub fn latest_of<'a>(names: &'a [Name], commit: &str) -> Option<&'a Name> {
    names.iter().filter(|name| name.commit == commit).max()
}

fn headers(repo: &Repo, commit: &str, label: &str) -> Vec<String> {
    let raw = repo.git(&["cat-file", "commit", commit]).unwrap_or_default();
    let text = String::from_utf8_lossy(&raw);
    text.lines().take_while(|line| !line.is_empty()).filter_map(|it| it.strip_prefix(label)).map(Into::into).collect()
}

pub fn commit_time(repo: &Repo, commit: &str) -> Option<u64> {
    headers(repo, commit, "committer ").first()?.rsplit(' ').nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ancestor_comes_first_then_the_last_commit_before_head() {
        let name = |commit: &str, committed_at, pushed_at| Name {
            pushed_at,
            commit: commit.into(),
            committed_at,
            digest: 0,
            parent: None,
        };
        let history = History { commits: vec!["head".into(), "near".into(), "far".into()], head_time: 50 };
        let mut names = vec![
            name("later", 70, 1),
            name("next", 60, 2),
            name("old", 10, 8),
            name("side", 40, 3),
            name("far", 20, 7),
            name("near", 30, 4),
            name("near", 30, 5),
        ];
        while !names.is_empty() {
            assert_eq!(history.nearest(&names), names.last());
            names.pop();
        }
        assert_eq!(history.nearest(&names), None);
    }
}
