//! Why a step is taken. A reason holds names and paths; the selector's `wording` makes a sentence of it.

use impact_model::Edit;

/// What, other than a test case, had to do with a suspect.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Actor {
    Statement(String),
    Group(String),
    /// A case or statement, by way of its group.
    GroupMember,
    Cache(String),
    Process,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    // Where a chain starts.
    FileChanged(String, Edit),
    SymbolChanged(String, Edit),
    Assumed(String),
    NewlyLoaded(String),
    TableChanged(String),
    TranslationChanged(String),
    VariableDiffers(String),
    NeighboursSelected,

    // How one suspect leads to another.
    Through(Actor, Box<Self>),
    WritesInLoad(String, String),
    Requires(String, String),
    FileLoads(String, String),
    ItLoads(String),
    LoadMayRaise(String),
    Calls(String, String),
    Declares(String, String),
    NowRefersTo(String, String),
    Cutoff(String),

    // What a test, a statement or a scope did.
    Runs(String),
    RunsChangedLines(String),
    RunsCodeNaming(String),
    RunsOverridden(String, String),
    RunsShadowed(String),
    RunsDrifted(String),
    Names(String),
    NamesConstantOf(String),
    NamesTask(String),
    NamesSetting(String),
    NamesSettingsIn(String),
    NamesTestId(String),
    ComputesNames(String),
    ListsMethods(String),
    ListsSubclasses(String),
    Uses(String),
    Makes(String),
    HasInstance(String),
    SharesVariable(String, String),
    UsesCache(String),
    MayGetKept(String),
    InGroup,
    UnderCondition,
    DependsOn(String),
    IsIn(String),
    ReadsRegistered(String),
    ReadsYielded(String),
    Loads(String),
    StartsProcessLoading(String),
    StartsUntracedRuby,
    Reads(String),
    ReadsVariable(String),
    AsksAbout(String),
    ListsFolderOf(String),
    HasStepFor(String),
    BuildsFactory(String),
    BuildsAnyFactory,
    ListsFactories,
    Queries(String),
    LooksUp(String),
    LooksUpAnyKey,
    ListsLocales,
    Renders(String),
    LooksForTemplate(String),
    RendersViewCalling(String),
    RendersStimulusController(String),
    UsesRoute(String),
    RequestsPathOf(String),
    LinksToActionOf(String),
    ListsRoutes,
    RanInEarlierRun(String),
    UsedInEarlierRun(String),

    // Why a test is selected, though it was not seen to depend on the change.
    CaseChanged(Edit),
    InFileWithChangedCase(Edit),
    InEditedFile,
    InRenumberedFile,
    InheritedFrom(String),
    RefersAndNotRecorded,
    HasComeToRefer,
    MayHaveComeToRun(String),
    MayReadWhatIsLeft(String),
    NewerBesideSelected,
    UnrecordedBesideSelected,
    MayUseUnrecorded(String),
    NamedAfter(String),
    NamedAfterAndNotRecorded(String),
    NamedAfterAndNewer(String),
    HasDormantCases(String),
    OftenChangedWith(String),
    TestsEndpoint(String),
    TestsInterfaceOf(String),
    BrowserMayLoad(String),
    TiedBySettings(String),
    ListedAsAlwaysRun,
    ShowsItLoads(String),
    ShowsSchemaLoads,
    ShowsMigrationPending,
    ShowsFixturesLoad(String),
    MayLoadAnyGem,
    FailedInEarlierRun,
    LeftUnfinished,
    IsDue,
    FailedWhenRecorded,
    NotYetRecorded,
    Rotated,

    // Why the whole suite is.
    EveryTestDependsOnIt,
    GemIsInUse(String),
    GemIsNew(String),
    ListedAsWholeSuite,
    OutsideAnyTest,
    Untraced,
    LoadsUntraced(String),
    LoadedUnparsed,
    DefinitionsUnknown,
    MayFailToLoad(String),
    RunsAtBoot(String),
    NewAtBoot(String),
    MayAffectAnything(String),
    LoadsAnything(String),
    HoldsForAllTests(String),
    ConfiguresApp(String),
    AltersForeignClass(String),
    Replaces(String, String),
    AnyCodeMayRead(String),
    RoutesNotRecorded,
    SchemaNotTraced,
    MigrationNotTraced,
    LocaleBroken,
    LinkTargetUnknown,
    LinkLedOutside,
    LowConfidence,
    OtherExtractor,
    MapIsNotWhole,

    // How a file was traced.
    OnlyComments,
    OnlyAssumed,
    IsNewFile,
    NewAndUnnamed,
    NewAndUsed,
    NotLoaded,
    NotLoadedAndUnnamed,
    TooLargeToParse,
    SavedWhileRecording,
    DoesNotParse,
    DidNotParse,
    KeysNotCompared,
    TracedByKeys,
    TracedByTables,
    GemsNotLoaded,
    NamedButNotRead,
    NotSeenRead,
    NotRendered,
    OnlyForBrowsers,
    IsLink,
    HasTies,
    ListedAsQuiet,
    OutsideSources,
    NoTestReadsIt,
    NotForTests,

    // What a gap is.
    NotExercised,
    KeptByLibrary,
    NotLookedUp,
    UntestedCaller(String),
    OutdatedTestsLeftOut(u64),
    ReadersLeftOut(u64),
    HoldersLeftOut(u64),
}

impl Reason {
    /// Whether a chain starts with it.
    pub fn is_origin(&self) -> bool {
        self.subject().is_some()
    }

    /// The changed symbol, key or file that a chain starts from.
    pub fn subject(&self) -> Option<&str> {
        match self {
            Self::FileChanged(subject, _)
            | Self::SymbolChanged(subject, _)
            | Self::Assumed(subject)
            | Self::NewlyLoaded(subject)
            | Self::TableChanged(subject)
            | Self::VariableDiffers(subject)
            | Self::TranslationChanged(subject) => Some(subject),
            _ => None,
        }
    }

    /// Whether it only says why a file is taken as a whole, which brings no test further from the change.
    pub fn is_doubt_about_file(&self) -> bool {
        matches!(
            self,
            Self::TooLargeToParse
                | Self::SavedWhileRecording
                | Self::DoesNotParse
                | Self::DidNotParse
                | Self::KeysNotCompared
        )
    }
}
