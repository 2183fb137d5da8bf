//! What every kind of store can do.

use super::transfers::Attempt;
use crate::Name;

/// Each call is one attempt, and may be made again.
pub trait Store {
    /// `wanted` are the commits that matter most, best first, for a store whose listing may lag.
    fn list(&self, wanted: &[String]) -> Attempt<Vec<Name>>;
    /// None if it is not there.
    fn get(&self, name: &Name) -> Attempt<Option<Vec<u8>>>;
    /// The map is listed only once all of it has arrived.
    fn put(&self, name: &Name, packed: &[u8]) -> Attempt<()>;
    fn remove(&self, names: &[Name]) -> Attempt<()>;
}
