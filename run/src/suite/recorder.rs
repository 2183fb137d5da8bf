//! Finding the recorder, and loading it into every Ruby that a command starts.
//!
//! A run that makes no map sets `IMPACT_BRIEF`, under which the recorder parses less and describes no classes.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use impact_selector::{Error, ErrorKind, Project, Result};

use super::carried;

const ENTRY: &str = "impact_recorder";
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Only Bundler knows of a gem from a `git:` entry, or under `vendor/bundle`.
const GEM_FINDERS: [&[&str]; 2] = [&[], &["-rbundler/setup"]];

/// The gem's Ruby, and the extension that was built with the binary, if one was.
pub struct Recorder {
    pub library: PathBuf,
    pub extension: Option<PathBuf>,
}

impl Recorder {
    /// Looks relative to the binary: in a gem, then in a checkout, wherever its target folder is. A copy of the
    /// binary looks where it was built, and then, as after `cargo install`, for an installed gem of its own version.
    pub fn find() -> Result<Self> {
        let binary = binary()?;
        let extension = binary.parent().and_then(extension_in);
        if let Some(chosen) = std::env::var_os("IMPACT_RECORDER").filter(|it| !it.is_empty()).map(PathBuf::from) {
            let library = chosen.canonicalize().ok().filter(|folder| has_entry(folder)).ok_or_else(|| {
                Error::usage(
                    format!("IMPACT_RECORDER is {}, which has no {ENTRY}.rb", chosen.display()),
                    "unset it, or set it to the `ruby/lib` of the gem or of a checkout",
                )
            })?;
            return Ok(Self { library, extension });
        }
        let mut nearby =
            binary.ancestors().skip(1).take(4).flat_map(|folder| [folder.join("lib"), folder.join("ruby/lib")]);
        let usable = |library: PathBuf, extension: Option<PathBuf>| {
            let can_load = extension.is_some() || library.join(ENTRY).join("native").is_dir();
            (can_load && has_entry(&library)).then_some(Self { library, extension })
        };
        // Once a build's folder is gone, another user could make one of that name.
        let is_trusted = |path: &PathBuf| has_owner_of(path, &binary);
        let where_built = || {
            let library = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("ruby").join("lib");
            let built = || Path::new(env!("OUT_DIR")).ancestors().find_map(extension_in).filter(is_trusted);
            usable(Some(library).filter(|it| extension.is_some() || is_trusted(it))?, extension.clone().or_else(built))
        };
        let of_gem = || GEM_FINDERS.iter().find_map(|options| usable(library_of_gem(options)?, extension.clone()));
        let found = nearby.find_map(|library| usable(library, extension.clone())).or_else(where_built).or_else(of_gem);
        found.ok_or_else(|| {
            Error::unable(
                format!(
                    "recording needs the recorder in the gem impact {VERSION}, which is not installed for this Ruby"
                ),
                format!(
                    "run `gem install impact-{VERSION}-PLATFORM.gem` with the file of a release, or give the Gemfile \
                     a `git:` entry (docs/install.md); in a checkout, run `cargo build --release`"
                ),
            )
        })
    }

    /// For a job that needs only these files. Without the gem they are unpacked, and cannot record.
    pub fn find_or_unpack(files: &carried::Files, project: &Project) -> Result<Self> {
        match Self::find() {
            Err(error) if error.kind == ErrorKind::Unable => {
                Ok(Self { library: carried::unpack(files, project)?, extension: None })
            }
            found => found,
        }
    }

    pub fn can_record(&self) -> bool {
        has_entry(&self.library)
    }

    /// The file that RUBYOPT loads.
    pub fn entry(&self) -> PathBuf {
        self.library.join(format!("{ENTRY}.rb"))
    }

    /// The word of RUBYOPT that loads one of the gem's entry files into `process`.
    pub fn option_to_load(&self, name: &str, process: &mut Command) -> Result<OsString> {
        let (entry, mut option) = (self.library.join(name), OsString::from("-r"));
        if entry.to_string_lossy().contains(char::is_whitespace) {
            // RUBYOPT has no quoting.
            let others = std::env::var_os("RUBYLIB").unwrap_or_default();
            let folders =
                std::env::split_paths(&others).filter(|it| !it.as_os_str().is_empty()).chain([self.library.clone()]);
            let joined = std::env::join_paths(folders)
                .map_err(|error| Error::unable(error, "move impact to a path without a colon"))?;
            process.env("RUBYLIB", joined);
            option.push(name);
        } else {
            option.push(entry);
        }
        Ok(option)
    }

    /// Sets the environment under which `process` writes its shards to a folder.
    pub fn attach(&self, process: &mut Command, project: &Project, shards: &Path, sources: &[String]) -> Result<()> {
        let keeps_jit =
            project.config.keep_jit || std::env::var_os("IMPACT_KEEP_JIT").is_some_and(|value| !value.is_empty());
        process.env_remove("IMPACT_BRIEF");
        let mut options = std::env::var_os("RUBYOPT").unwrap_or_default();
        // Ours comes first, so that what the user's options load is traced; but the last word on the JIT wins.
        let mut ours = self.option_to_load(ENTRY, process)?;
        if keeps_jit {
            process.env("IMPACT_KEEP_JIT", "1");
        } else {
            options.push(" --disable=yjit");
        }
        ours.push(" ");
        ours.push(options);
        process
            .env("RUBYOPT", ours)
            .env("IMPACT_SHARDS", shards)
            .env("IMPACT_ROOT", &project.root)
            .env("IMPACT_SOURCES", sources.join(":"));
        // A Spring server that is already running would fork tests that never saw RUBYOPT.
        process.env("DISABLE_SPRING", "1").env_remove("IMPACT_PARENT");
        if let Some(extension) = &self.extension {
            process.env("IMPACT_EXTENSION", requirable(extension, shards)?);
        }
        Ok(())
    }
}

/// The running executable, free of symbolic links.
pub fn binary() -> Result<PathBuf> {
    std::env::current_exe().and_then(|path| path.canonicalize()).map_err(Error::io("find", Path::new("impact")))
}

fn extension_in(folder: &Path) -> Option<PathBuf> {
    Some(folder.join(format!("lib{ENTRY}.{}", std::env::consts::DLL_EXTENSION))).filter(|path| path.is_file())
}

/// Whether a path belongs to the owner of `binary`, or to whoever runs it.
fn has_owner_of(path: &Path, binary: &Path) -> bool {
    let owner = |path: &Path| path.metadata().ok().map(|found| found.uid());
    owner(path).is_some_and(|it| Some(it) == owner(binary) || it == rustix::process::geteuid().as_raw())
}

fn has_entry(folder: &Path) -> bool {
    folder.join(format!("{ENTRY}.rb")).is_file()
}

fn library_of_gem(ruby_options: &[&str]) -> Option<PathBuf> {
    let script = "print Gem::Specification.find_by_name('impact', ARGV[0]).full_gem_path";
    let output = Command::new("ruby").args(ruby_options).args(["-e", script, VERSION]).output().ok()?;
    output.status.success().then(|| Path::new(OsStr::from_bytes(&output.stdout)).join("ruby/lib"))
}

/// Ruby on macOS loads only a `.bundle`, and cargo makes a `.dylib`.
fn requirable(extension: &Path, scratch: &Path) -> Result<PathBuf> {
    if extension.extension().is_some_and(|ending| ending == "so") {
        return Ok(extension.to_owned());
    }
    let copy = scratch.join(format!("lib{ENTRY}.bundle"));
    std::fs::copy(extension, &copy).map_err(Error::io("write", &copy))?;
    Ok(copy)
}
