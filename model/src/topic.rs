use serde::{Deserialize, Serialize};

macro_rules! topics {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// What a key in the map's index is about. The order is part of the format: only append.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Topic {
            $($(#[$doc])* $variant,)*
        }

        impl Topic {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

topics! {
    /// A file whose content was read.
    Read = "read",
    /// A path that was asked about, whether or not it existed.
    Probed = "probed",
    /// A glob or folder that was listed.
    Listed = "listed",
    /// A file that was written.
    Wrote = "wrote",
    /// A source file that was loaded.
    Loaded = "loaded",
    /// A source file that a test's child process loaded.
    LoadedByChild = "loaded_by_child",
    /// A constant looked up by a computed name, as `Owner Name`.
    ConstantLookup = "constant_lookup",
    /// A class of which an instance was made.
    Instance = "instance",
    /// A cache that was consulted; the fill scope of the same label holds what filled it.
    Cache = "cache",
    /// A translation key, locale first.
    Translation = "translation",
    /// A file loaded as translations.
    LocaleFile = "locale_file",
    /// A database table named in SQL.
    Table = "table",
    /// A fixture set that the test had loaded.
    Fixtures = "fixtures",
    /// A fixture set and its table, as `set table`.
    FixtureTable = "fixture_table",
    /// A template that was looked for, by virtual path.
    Template = "template",
    /// One segment of a requested path; the empty key stands for any request.
    PathSegment = "path_segment",
    /// The `controller#action` of a route that was used.
    Endpoint = "endpoint",
    /// A factory that was run, or is the parent of one.
    Factory = "factory",
    /// A file of settings that the framework parsed.
    Settings = "settings",
    /// A method name, symbol or telling string in code that ran.
    Name = "name",
    /// The fixed start (`on_*`) or end (`*_field`) of a computed name.
    Pattern = "pattern",
    /// A constant in code that ran, by its full name.
    Constant = "constant",
    /// A constant that was not traced to a definition, by its last name.
    LooseConstant = "loose_constant",
    /// A constant asked of `self`, by its name.
    OwnConstant = "own_constant",
    /// The readers of the state that a loading statement wrote to, by the statement's symbol id.
    Feeds = "feeds",
    /// A class or module that was used, itself or through a descendant.
    User = "user",
    /// The symbols that define a method name or a constant's full name.
    Definition = "definition",
    /// A name in the text of a test case; as `code NAME`, in that of any other symbol.
    Mention = "mention",
    /// A name in a method that no test ran.
    Untested = "untested",
    /// The test files named after a subject, as their first symbols.
    Subject = "subject",
    /// A class of which, or of whose descendant, an instance was made outside any case.
    Kept = "kept",
    /// The test files, as their first symbols, that changed in some share of a file's commits, as `path//percent`.
    CoChanged = "co_changed",
    /// The test files most of whose cases stand under a condition that did not hold, by each word of their names.
    Dormant = "dormant",
    /// Under the empty key, the cases that ran while another did, and so are credited with its hits too.
    Overlapped = "overlapped",
    /// A `path:line` at which the recorder met a limit and stopped tracing.
    Cutoff = "cutoff",
    /// Under the empty key, the nodes that were recorded against older code than the map's outlines show.
    Outdated = "outdated",
    /// The symbols that came to refer to a name after such nodes were recorded.
    Gained = "gained",
    /// How a case failed, as two hashes of its message: with its ids, and without.
    Failure = "failure",
    /// A file that may be executed. The empty key shows that the map knows of modes.
    Executable = "executable",
    /// The class methods of a name that write to state which outlives a test.
    Writer = "writer",
    /// A file that a library read, and the project's line that had called it, as `FILE\nPATH:LINE`.
    /// In a map, `\nWORD...` follows: what that line called.
    Asked = "asked",
    /// A block that was handed to a library ran during a test, as `path:line`.
    Once = "once",
    /// Such a file was read, or such a block ran, in a second test of one process. So nobody keeps the result.
    Again = "again",
    /// Who ran code that lists a class's subclasses or a module's constants, by the last name of that.
    Reflects = "reflects",
    /// An environment variable that the project's code asked for; as `NAME=`, one that any code found set.
    /// The empty key stands for all of them.
    Variable = "variable",
    /// The readers of a variable by what it held, as `NAME\nSALT CHECKOUT VALUE`. The last two are salted hashes.
    Held = "held",
    /// The project's own line that first read a file, as `FILE\nPATH:LINE`. In a map, the symbol of that line by `FILE`.
    ReadBy = "read_by",
    /// The statements and caches that write to some state which outlives a test, by that state.
    Fed = "fed",
    /// The readers of such state.
    Reader = "reader",
    /// Under the empty key, the cases that stay selected until they pass. A test file that is due as a whole is a key.
    Due = "due",
    /// The cases, and the test files as their first symbols, by the number of the refresh in which they last ran.
    Seen = "seen",
    /// The part of a split refresh that made the map, as `I/N DIGEST`.
    Part = "part",
    /// A case that a filtered run had to choose from, as `path[locator]` or by its name.
    Offered = "offered",
    /// The folder of a gem that was loaded, as `NAME-VERSION`. Under the empty key, the cases whose gems are all here.
    Gem = "gem",
    /// The text of a step in a Cucumber scenario.
    Step = "step",
    /// A folder or file whose code Cucumber loaded for the scenario.
    Glue = "glue",
    /// A model whose associations were listed, other than by Active Record.
    Associations = "associations",
}

impl Topic {
    /// Their keys may be a `path:line`.
    pub const OF_LINES: [Self; 4] = [Self::Cache, Self::Once, Self::Again, Self::Cutoff];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|topic| topic.name() == name)
    }

    /// Whether its keys are worked out from the rest of the map, and so are rebuilt after a merge.
    pub fn is_derived(self) -> bool {
        matches!(
            self,
            Self::Name
                | Self::Pattern
                | Self::Constant
                | Self::LooseConstant
                | Self::OwnConstant
                | Self::Feeds
                | Self::User
                | Self::Definition
                | Self::Mention
                | Self::Untested
                | Self::Subject
                | Self::Kept
                | Self::Dormant
                | Self::Writer
                | Self::Reflects
                | Self::Fed
                | Self::Reader
        )
    }

    /// Whether a node stays under its keys when its footprint is replaced. A run of a few tests would not show it again.
    pub fn outlives_footprints(self) -> bool {
        matches!(self, Self::Cache | Self::CoChanged | Self::ReadBy | Self::Gained | Self::Gem | Self::Associations)
    }
}
