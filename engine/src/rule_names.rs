//! The few kinds of rule by which selected time is added up.
//!
//! | Rule | The tests |
//! |---|---|
//! | `code`, `template` | ran a changed method or block; rendered a changed template |
//! | `name` | ran code that names a changed constant or method |
//! | `class`, `instance` | use a changed class; may have an instance of one |
//! | `load`, `cache`, `shared_state` | get what the change computes as a file loads, in a cache, or in a variable |
//! | `data`, `table_or_factory`, `translation`, `route` | use a changed one of those |
//! | `test`, `convention`, `drift` | are edited; are tied to the change by a name or a setting; are outdated |
//! | `whole_suite_file`, `whole_suite_code` | all run: for a file such as the `Gemfile`; for boot or untraced code |

use crate::reason::{Actor, Reason};

/// The rule that a chain of reasons is charged to: its first detour if it has one, and else its last step.
pub fn of(chain: &[&Reason]) -> &'static str {
    chain.iter().find_map(|reason| detour(reason)).or_else(|| chain.last().map(|it| last_step(it))).unwrap_or("other")
}

/// The same for a chain that ends in the whole suite.
pub fn of_whole_suite(chain: &[&Reason]) -> &'static str {
    use Reason::*;
    match chain.last() {
        Some(EveryTestDependsOnIt | GemIsInUse(_) | GemIsNew(_) | ListedAsWholeSuite) => "whole_suite_file",
        _ => "whole_suite_code",
    }
}

fn detour(reason: &Reason) -> Option<&'static str> {
    use Reason::*;
    match reason {
        Through(Actor::Cache(_), _) => Some("cache"),
        Through(Actor::Statement(_), _) | WritesInLoad(..) | LoadMayRaise(_) | FileLoads(..) | ItLoads(_) => {
            Some("load")
        }
        Calls(..) | NowRefersTo(..) => Some("drift"),
        _ => None,
    }
}

fn last_step(reason: &Reason) -> &'static str {
    use Reason::*;
    match reason {
        Through(_, did) => last_step(did),
        Runs(_) | RunsChangedLines(_) | RunsOverridden(..) => "code",
        Renders(_) | LooksForTemplate(_) | RendersViewCalling(_) | RendersStimulusController(_) => "template",
        HasInstance(_) => "instance",
        Uses(_) | Makes(_) | SharesVariable(..) | ListsMethods(_) | ListsSubclasses(_) | Loads(_) => "class",
        RunsCodeNaming(_) | RunsShadowed(_) | Names(_) | NamesConstantOf(_) | ComputesNames(_) | NamesTask(_) => "name",
        ReadsRegistered(_) | ReadsYielded(_) | MayReadWhatIsLeft(_) => "shared_state",
        HasStepFor(_) => "step",
        UsesCache(_) | MayGetKept(_) => "cache",
        Reads(_) | AsksAbout(_) | ListsFolderOf(_) | NamesSetting(_) | NamesSettingsIn(_) | ReadsVariable(_) => "data",
        Queries(_) | BuildsFactory(_) | BuildsAnyFactory | ListsFactories => "table_or_factory",
        LooksUp(_) | LooksUpAnyKey | ListsLocales => "translation",
        UsesRoute(_) | RequestsPathOf(_) | LinksToActionOf(_) | ListsRoutes | TestsEndpoint(_) => "route",
        CaseChanged(_) | InFileWithChangedCase(_) | InEditedFile | InheritedFrom(_) | DependsOn(_) => "test",
        MayHaveComeToRun(_) | HasComeToRefer | RunsDrifted(_) | NewerBesideSelected | IsDue => "drift",
        NamedAfter(_) | HasDormantCases(_) | TiedBySettings(_) | BrowserMayLoad(_) | ListedAsAlwaysRun => "convention",
        _ => "other",
    }
}
