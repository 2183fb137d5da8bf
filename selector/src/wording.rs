//! The engine's reasons in words. Nothing reads these back.

use impact_engine::{Actor, Confidence, How, Reason};
use impact_model::Edit;

use crate::text::count;

/// A value that output shows as a word or two.
pub trait Named {
    fn name(self) -> &'static str;
}

impl Named for Confidence {
    fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

impl Named for How {
    fn name(self) -> &'static str {
        match self {
            Self::Quiet => "quiet",
            Self::Exact => "exact",
            Self::Convention => "convention",
            Self::File => "file",
            Self::Unresolved => "unresolved",
            Self::WholeSuite => "whole suite",
        }
    }
}

pub fn of(reason: &Reason) -> String {
    match reason {
        Reason::FileChanged(path, edit) => match edit {
            Edit::Added => format!("{path} was added"),
            Edit::Removed => format!("{path} was deleted"),
            Edit::Modified => format!("{path} changed"),
        },
        Reason::SymbolChanged(name, edit) => format!("{name} was {}", edit.name()),
        Reason::Assumed(name) => format!("{name} is assumed to change"),
        Reason::NewlyLoaded(path) => format!("{path} is loaded now"),
        Reason::TableChanged(table) => format!("the table {table} changed"),
        Reason::TranslationChanged(key) => format!("the translation {key} changed"),
        Reason::NeighboursSelected => "the change reaches other tests of the same file".into(),
        Reason::Through(actor, did) => through(actor, did),
        Reason::WritesInLoad(method, target) => format!("{method} may write to {target} while a file loads"),
        Reason::Requires(file, other) => format!("{file} requires {other}"),
        Reason::FileLoads(file, other) => format!("{file} loads {other}"),
        Reason::LoadMayRaise(path) => format!("{path} may raise as it loads"),
        Reason::Declares(class, other) => format!("{class} has {other} in a declaration"),
        Reason::IsDue => "is due: it has not passed since something that it depends on changed".into(),
        Reason::FailedWhenRecorded => "failed when it was recorded, so its footprint may not be whole".into(),
        Reason::NotYetRecorded => "is not in the map, or its file has changed".into(),
        Reason::Rotated => "has gone longest without being recorded".into(),
        Reason::OtherExtractor => "another release outlined the map's files; `impact run --refresh` renews it".into(),
        Reason::MapIsNotWhole => "the map is missing, partial or of another release, so all is recorded".into(),
        Reason::VariableDiffers(name) => format!("the environment variable {name} differs from the recording"),
        Reason::ReadsVariable(name) => format!("reads the environment variable {name}"),
        Reason::KeptByLibrary => "a library read it once and may keep it, so its other users were found by name".into(),
        Reason::MayGetKept(source) => format!("may get a value that a library keeps from {source}"),
        Reason::ItLoads(path) => format!("it loads {path}"),
        Reason::Calls(caller, callee) => format!("{caller} calls {callee}"),
        Reason::NowRefersTo(name, word) => format!("{name} has come to refer to {word} since the recording"),
        Reason::Cutoff(site) => format!("the recorder stopped tracing at {site}"),
        Reason::Runs(name) => format!("runs {name}"),
        Reason::RunsChangedLines(name) => format!("runs the changed lines of {name}"),
        Reason::RunsCodeNaming(name) => format!("runs code that names {name}"),
        Reason::RunsOverridden(old, new) => format!("runs {old}, which {new} overrides"),
        Reason::RunsShadowed(constant) => format!("runs code in which {constant} shadows another"),
        Reason::RunsDrifted(name) => format!("runs {name}, which now refers to the change"),
        Reason::Names(name) => format!("names {name}"),
        Reason::NamesConstantOf(class) => format!("names a constant of {class}"),
        Reason::NamesTask(task) => format!("names or runs the task {task}"),
        Reason::NamesSetting(key) => format!("runs code that names the setting {key}"),
        Reason::NamesSettingsIn(path) => format!("runs code that names the settings in {path}"),
        Reason::NamesTestId(id) => format!("names the test id {id}"),
        Reason::ComputesNames(name) => format!("computes names such as {name}"),
        Reason::ListsMethods(class) => format!("lists the methods of {class}"),
        Reason::ListsSubclasses(class) => format!("lists the subclasses of {class}"),
        Reason::Uses(class) => format!("uses {class}"),
        Reason::Makes(class) => format!("makes a {class}"),
        Reason::HasInstance(class) => format!("may have an instance of {class}"),
        Reason::SharesVariable(class, name) => format!("uses {class}, which shares {name}"),
        Reason::UsesCache(site) => format!("uses a value cached at {site}"),
        Reason::InGroup => "is in a group that the change reaches".into(),
        Reason::UnderCondition => "depends on that condition".into(),
        Reason::DependsOn(name) => format!("depends on {name}"),
        Reason::IsIn(path) => format!("is in {path}"),
        Reason::ReadsRegistered(name) => format!("reads what {name} registers"),
        Reason::ReadsYielded(method) => format!("reads what {method} may yield"),
        Reason::Loads(path) => format!("loads {path}"),
        Reason::StartsProcessLoading(path) => format!("starts a process that loads {path}"),
        Reason::StartsUntracedRuby => "starts a Ruby that could not be traced".into(),
        Reason::Reads(path) => format!("reads {path}"),
        Reason::AsksAbout(path) => format!("asks about {path}"),
        Reason::ListsFolderOf(path) => format!("lists the folder of {path}"),
        Reason::HasStepFor(definition) => format!("has a step that may match {definition}"),
        Reason::BuildsFactory(name) => format!("builds the factory :{name}"),
        Reason::BuildsAnyFactory => "builds a factory".into(),
        Reason::Queries(table) => format!("queries the table {table}"),
        Reason::LooksUp(key) => format!("looks up {key}"),
        Reason::LooksUpAnyKey => "looks up a translation".into(),
        Reason::ListsLocales => "asks which locales there are".into(),
        Reason::Renders(path) => format!("renders {path}"),
        Reason::LooksForTemplate(name) => format!("looks for the template {name}"),
        Reason::RendersViewCalling(helper) => format!("renders a view, in which Rails may call {helper}"),
        Reason::RendersStimulusController(name) => format!("renders a page that names the Stimulus controller {name}"),
        Reason::UsesRoute(route) => format!("requests or links to {route}"),
        Reason::RequestsPathOf(route) => format!("requests a path that {route} may match"),
        Reason::LinksToActionOf(route) => format!("links to an action of {route}"),
        Reason::ListsRoutes => "lists the routes".into(),
        Reason::RanInEarlierRun(name) => format!("ran {name} in an earlier `impact run`"),
        Reason::UsedInEarlierRun(name) => format!("used {name} in an earlier `impact run`"),
        Reason::CaseChanged(edit) => of_case(*edit).to_owned(),
        Reason::InFileWithChangedCase(edit) => format!("is in a file with a test that {}", of_case(*edit)),
        Reason::InEditedFile => "is in an edited file".into(),
        Reason::InRenumberedFile => "is in a file whose cases are numbered anew".into(),
        Reason::InheritedFrom(class) => format!("is inherited from {class}"),
        Reason::RefersAndNotRecorded => "refers to the change, and was not recorded".into(),
        Reason::HasComeToRefer => "has come to refer to the change".into(),
        Reason::MayHaveComeToRun(name) => {
            format!("failed in the recording, or ran code that has changed since, and may have come to use {name}")
        }
        Reason::MayReadWhatIsLeft(state) => format!("reads {state}, which an earlier test may leave changed"),
        Reason::NewerBesideSelected => "is newer than the map, beside tests that are selected".into(),
        Reason::UnrecordedBesideSelected => "was not recorded, beside tests that are selected".into(),
        Reason::MayUseUnrecorded(path) => format!("may use {path}, and was not recorded"),
        Reason::NamedAfter(path) => format!("is named after {path}"),
        Reason::NamedAfterAndNotRecorded(path) => format!("is named after {path}, and was not recorded"),
        Reason::NamedAfterAndNewer(path) => format!("is named after {path}, and is newer than the map"),
        Reason::HasDormantCases(path) => {
            format!("is named like {path}, and has cases that the recording did not define")
        }
        Reason::OftenChangedWith(path) => format!("has often changed with {path}"),
        Reason::TestsEndpoint(endpoint) => format!("tests the endpoint {endpoint}"),
        Reason::TestsInterfaceOf(path) => format!("tests the interface that {path} is part of"),
        Reason::BrowserMayLoad(path) => format!("is a system test, and a browser may load {path}"),
        Reason::TiedBySettings(path) => format!("a rule in impact.toml ties it to {path}"),
        Reason::ListedAsAlwaysRun => "impact.toml lists it under always_run".into(),
        Reason::ShowsItLoads(path) => format!("shows whether {path} still loads"),
        Reason::ShowsSchemaLoads => "shows whether the schema still loads".into(),
        Reason::ShowsMigrationPending => "shows whether a migration is pending".into(),
        Reason::ShowsFixturesLoad(set) => format!("shows whether the fixtures {set} still load"),
        Reason::FailedInEarlierRun => "failed in an earlier `impact run`, and has not passed since".into(),
        Reason::LeftUnfinished => "was left unfinished by an earlier `impact run`".into(),
        Reason::EveryTestDependsOnIt => "every test depends on it".into(),
        Reason::GemIsInUse(gem) => format!("the tests load the gem {gem}, or one that depends on it"),
        Reason::GemIsNew(gem) => format!("the gem {gem} is new, and any code may find it"),
        Reason::GemsNotLoaded => "no test loads the gems that changed".into(),
        Reason::MayLoadAnyGem => "may load gems that the recording does not show".into(),
        Reason::ListsFactories => "goes through all factories".into(),
        Reason::ListedAsWholeSuite => "impact.toml lists it under whole_suite".into(),
        Reason::OutsideAnyTest => "it runs outside any test".into(),
        Reason::Untraced => "the tests load it, but it is not traced".into(),
        Reason::LoadsUntraced(path) => format!("the tests load {path}, which is not traced"),
        Reason::LoadedUnparsed => "it will be loaded, and does not parse".into(),
        Reason::DefinitionsUnknown => "the tests load it, and what it defines is not known".into(),
        Reason::MayFailToLoad(path) => format!("{path} may fail to load"),
        Reason::RunsAtBoot(name) if name.ends_with(" =") => format!("{name} … runs while the app boots"),
        Reason::RunsAtBoot(name) => format!("{name} runs while the app boots"),
        Reason::NewAtBoot(path) => format!("{path} is new, and runs as the app boots"),
        Reason::MayAffectAnything(name) => format!("{name} runs as its file loads, and may affect anything"),
        Reason::LoadsAnything(name) => format!("{name} loads code that may affect anything"),
        Reason::HoldsForAllTests(name) => format!("{name} holds for all tests"),
        Reason::ConfiguresApp(class) => format!("{class} configures the app"),
        Reason::AltersForeignClass(class) => format!("it alters {class}, which is not the project's own"),
        Reason::Replaces(class, method) => format!("it replaces {class}#{method}, which any code may call"),
        Reason::AnyCodeMayRead(name) => format!("any code may read {name}"),
        Reason::RoutesNotRecorded => "which tests use which routes was not recorded".into(),
        Reason::SchemaNotTraced => "the change to the schema cannot be traced to tables".into(),
        Reason::MigrationNotTraced => "the migration cannot be traced to tables".into(),
        Reason::LocaleBroken => "it does not parse, which fails whatever sets a locale".into(),
        Reason::LinkTargetUnknown => "where the link led before is not known".into(),
        Reason::LinkLedOutside => "the link led out of the repository".into(),
        Reason::LowConfidence => "confidence is low, and impact.toml then asks for the whole suite".into(),
        Reason::OnlyComments => "only comments or layout changed".into(),
        Reason::OnlyAssumed => "assumed".into(),
        Reason::IsNewFile => "it is new".into(),
        Reason::NewAndUnnamed => "it is new, and no test names it".into(),
        Reason::NewAndUsed => "it is new, and other changed code uses it".into(),
        Reason::NotLoaded => "no recorded test loads it".into(),
        Reason::NotLoadedAndUnnamed => "no recorded test loads it, and no test names it".into(),
        Reason::TooLargeToParse => "it is binary or over 2 MB".into(),
        Reason::SavedWhileRecording => "it was saved during the recording".into(),
        Reason::DoesNotParse => "it does not parse, or is nested too deep".into(),
        Reason::DidNotParse => "its earlier version does not parse".into(),
        Reason::KeysNotCompared => "its keys cannot be compared".into(),
        Reason::TracedByKeys => "traced by the names of its changed keys".into(),
        Reason::TracedByTables => "traced by the tables that it names".into(),
        Reason::NamedButNotRead => "no test was seen to read it, but some name it".into(),
        Reason::NotSeenRead => "no test was seen to read it".into(),
        Reason::NotRendered => "no recorded test renders it".into(),
        Reason::OnlyForBrowsers => "only a browser uses it".into(),
        Reason::IsLink => "it is a link or a submodule".into(),
        Reason::HasTies => "a rule in impact.toml names its tests".into(),
        Reason::ListedAsQuiet => "impact.toml lists it under quiet".into(),
        Reason::OutsideSources => "it is outside the recorded sources".into(),
        Reason::NoTestReadsIt => "no test reads it".into(),
        Reason::NotForTests => "it is for other environments, and no test loads it".into(),
        Reason::NotExercised => "no test exercises it".into(),
        Reason::NotLookedUp => "no test looks it up".into(),
        Reason::UntestedCaller(name) => format!("it refers to {name}, and no test runs it"),
        Reason::ReadersLeftOut(tests) => {
            format!("it has come to write to shared state, which {} read", count(*tests as usize, "unselected test"))
        }
        Reason::HoldersLeftOut(tests) => format!(
            "{} may use what was read from it, without naming a changed key; `--granularity method` selects them",
            count(*tests as usize, "unselected test")
        ),
        Reason::OutdatedTestsLeftOut(tests) => format!(
            "{} that failed in the recording, or ran code which has changed since, may use it; run `impact record` to find out",
            count(*tests as usize, "unselected test")
        ),
    }
}

fn through(actor: &Actor, did: &Reason) -> String {
    let did = of(did);
    match actor {
        Actor::Statement(name) => format!("{name} {did}"),
        Actor::Group(label) => format!("the group {label} {did}"),
        Actor::GroupMember => format!("is in a group that {did}"),
        Actor::Cache(site) => format!("filling the cache at {site} {did}"),
        Actor::Process => format!("code outside any test {did}"),
    }
}

fn of_case(edit: Edit) -> &'static str {
    if edit == Edit::Added { "is new" } else { "was edited" }
}
