//! Keeps what every event reads on a few pages. Scattered over Ruby's heap, each piece costs a walk of the page tables.

const CHUNK_BYTES: usize = 64 << 10;

/// What it hands out lives as long as the process.
pub struct Arena<T: 'static>(&'static mut [T]);

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self(&mut [])
    }
}

impl<T: Default> Arena<T> {
    pub fn take(&mut self, count: usize) -> &'static mut [T] {
        if self.0.len() < count {
            let size = count.max(CHUNK_BYTES / size_of::<T>());
            self.0 = Box::leak(std::iter::repeat_with(T::default).take(size).collect());
        }
        let (taken, rest) = std::mem::take(&mut self.0).split_at_mut(count);
        self.0 = rest;
        taken
    }
}

impl<T> Arena<Option<T>> {
    pub fn keep(&mut self, value: T) -> &'static T {
        self.take(1)[0].insert(value)
    }
}
