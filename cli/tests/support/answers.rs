//! What `impact` says in JSON, in forms that are easy to compare.

use serde_json::Value;

use super::Project;

pub const NONE: [&str; 0] = [];

#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("expected an array: {list}"))
}

/// One text field of each object in an array.
#[track_caller]
pub fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    items(list).iter().map(|item| item[field].as_str().unwrap_or_else(|| panic!("no {field} in {item}"))).collect()
}

/// The object in an array whose `field` is `wanted`.
#[track_caller]
pub fn row<'a>(list: &'a Value, field: &str, wanted: &str) -> &'a Value {
    items(list).iter().find(|item| item[field] == wanted).unwrap_or_else(|| panic!("no {field} is {wanted}: {list}"))
}

/// The names of a selection's cases, sorted. It must not be the whole suite.
#[track_caller]
pub fn cases(selection: &Value) -> Vec<String> {
    assert_eq!(selection["whole_suite"], false, "{selection:#}");
    let names = items(&selection["tests"]).iter().flat_map(|file| column(&file["cases"], "name"));
    let mut names: Vec<String> = names.map(str::to_owned).collect();
    names.sort();
    names
}

#[track_caller]
pub fn case<'a>(selection: &'a Value, name: &str) -> &'a Value {
    let mut all = items(&selection["tests"]).iter().flat_map(|file| items(&file["cases"]));
    all.find(|case| case["name"] == name).unwrap_or_else(|| panic!("{name} is not selected: {selection:#}"))
}

/// How a changed file was resolved.
#[track_caller]
pub fn how<'a>(selection: &'a Value, path: &str) -> &'a Value {
    &row(&selection["files"], "path", path)["how"]
}

impl Project {
    #[track_caller]
    pub fn select(&self, arguments: &[&str]) -> Value {
        self.impact(&[&["select", "--format", "json"], arguments].concat()).success().json()
    }

    #[track_caller]
    pub fn selected(&self, arguments: &[&str]) -> Vec<String> {
        cases(&self.select(arguments))
    }

    #[track_caller]
    pub fn map_info(&self) -> Value {
        self.impact(&["map", "info", "--format", "json"]).success().json()
    }

    #[track_caller]
    pub fn export(&self) -> Export {
        Export(self.impact(&["map", "export"]).success().json())
    }
}

/// The whole map.
pub struct Export(pub Value);

impl Export {
    pub fn cases(&self) -> Vec<&str> {
        column(&self.0["cases"], "name")
    }

    #[track_caller]
    pub fn file(&self, path: &str) -> &Value {
        row(&self.0["files"], "path", path)
    }

    /// The cases that ran the method of this name.
    #[track_caller]
    pub fn ran(&self, path: &str, method: &str) -> Vec<&str> {
        self.cases_in(&row(&self.file(path)["symbols"], "name", method)["ran"])
    }

    #[track_caller]
    pub fn ran_line(&self, path: &str, line: u32) -> Vec<&str> {
        self.cases_in(&self.file(path)["lines"][line.to_string()])
    }

    fn cases_in(&self, set: &Value) -> Vec<&str> {
        let (Some(set), names) = (set.as_u64(), self.cases()) else { return Vec::new() };
        let ids = items(&self.0["sets"][set as usize]["cases"]).iter().filter_map(Value::as_u64);
        let mut found: Vec<&str> = ids.map(|id| names[id as usize]).collect();
        found.sort_unstable();
        found
    }
}
