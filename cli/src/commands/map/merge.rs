use std::path::PathBuf;

use clap::Args;
use impact_selector::storage::write_atomically;
use impact_selector::text::{count, size};
use impact_selector::{Project, Result};

use crate::commands::current_folder;
use crate::terminal;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  impact map merge maps/*.bin --expect 4\n  impact map merge unit.bin system.bin -o all.bin\n  impact map merge tmp/shards"
)]
pub struct Arguments {
    /// Maps, folders of maps, or folders of shards
    #[arg(required = true, value_name = "MAP")]
    maps: Vec<PathBuf>,
    /// Where the result goes [default: tmp/impact/map.bin]
    #[arg(short, long, value_name = "MAP")]
    output: Option<PathBuf>,
    /// Fail if there are fewer than N recordings
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    expect: Option<u32>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let project = || Project::find_for_recording(&current_folder()?);
    let map =
        impact_remote::merge::merge(&arguments.maps, arguments.expect, &project, &|warning| terminal::warn(&warning))?;
    let path = arguments.output.clone().map_or_else(|| project().map(|project| project.map_path(None)), Ok)?;
    write_atomically(&path, map.bytes())?;
    // Maps that are named need no project; within one, its state folder has to ignore itself.
    if let Some(project) = project().ok().filter(|project| project.map_path(Some(&path)) == project.map_path(None)) {
        project.state_folder()?;
    }

    let info = map.info();
    let (tests, files) = (count(map.case_count(), "test"), count(info.test_files as usize, "file"));
    let recordings = count(info.parts as usize, "recording");
    terminal::tell(&format!(
        "{} holds {tests} in {files}, from {recordings} ({})",
        path.display(),
        size(map.bytes().len())
    ));
    if !info.partial.is_empty() {
        terminal::warn(&format!("the map is partial: {}", info.partial.join("; ")));
    }
    if info.unrecorded_test_files > 0 {
        terminal::warn(&format!("no recording ran {}", count(info.unrecorded_test_files as usize, "test file")));
    }
    Ok(())
}
