//! The suite as rectangles whose areas are times.

use std::collections::BTreeMap;

use crate::review::FileTime;

const MOST_TILES: usize = 500;

#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

/// Test files, or their folders where those would be too many. The slowest come first.
pub fn parts(files: &[FileTime]) -> Vec<FileTime> {
    let mut parts: Vec<_> = files.iter().filter(|file| file.seconds > 0.0).cloned().collect();
    if parts.len() > MOST_TILES {
        let mut folders: BTreeMap<String, FileTime> = BTreeMap::new();
        for file in &parts {
            let path = format!("{}/", file.path.rsplit_once('/').map_or(".", |(folder, _)| folder));
            add(folders.entry(path.clone()).or_insert_with(|| FileTime { path, ..FileTime::default() }), file);
        }
        // A few folders would show less than the slowest files do.
        if folders.len() > MOST_TILES / 20 {
            parts = folders.into_values().collect();
        }
    }
    let slowest_first = |one: &FileTime, other: &FileTime| other.seconds.total_cmp(&one.seconds);
    parts.sort_by(slowest_first);
    if parts.len() > MOST_TILES {
        let mut rest = FileTime { path: "the others".into(), ..FileTime::default() };
        parts.drain(MOST_TILES..).for_each(|part| add(&mut rest, &part));
        parts.push(rest);
        parts.sort_by(slowest_first);
    }
    parts
}

fn add(sum: &mut FileTime, part: &FileTime) {
    sum.seconds += part.seconds;
    sum.selected_seconds += part.selected_seconds;
    sum.has_failure |= part.has_failure;
}

/// Divides `free` among sizes, which descend. Each strip along its shorter side grows while its tiles get squarer.
pub fn lay_out(mut sizes: &[f64], mut free: Area) -> Vec<Area> {
    let (scale, mut tiles) = (free.width * free.height / sizes.iter().sum::<f64>(), Vec::new());
    while !sizes.is_empty() {
        let side = free.width.min(free.height).max(f64::EPSILON);
        let thickness = |count: usize| sizes[..count].iter().sum::<f64>() * scale / side;
        let skew = |count: usize| {
            let square = thickness(count).powi(2);
            (sizes[0] * scale / square).max(square / (sizes[count - 1] * scale))
        };
        let count = (1..sizes.len()).find(|count| skew(count + 1) > skew(*count)).unwrap_or(sizes.len());
        let (thickness, is_column, mut along) = (thickness(count), free.width >= free.height, 0.0);
        for length in sizes[..count].iter().map(|size| size * scale / thickness) {
            tiles.push(match is_column {
                true => Area { top: free.top + along, width: thickness, height: length, ..free },
                false => Area { left: free.left + along, width: length, height: thickness, ..free },
            });
            along += length;
        }
        free = match is_column {
            true => Area { left: free.left + thickness, width: free.width - thickness, ..free },
            false => Area { top: free.top + thickness, height: free.height - thickness, ..free },
        };
        sizes = &sizes[count..];
    }
    tiles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_have_their_sizes_and_stay_apart_within_the_frame() {
        let sizes = [6.0, 6.0, 4.0, 3.0, 2.0, 2.0, 1.0];
        let tiles = lay_out(&sizes, Area { left: 0.0, top: 0.0, width: 6.0, height: 4.0 });
        assert_eq!(tiles.len(), sizes.len());
        for (at, (tile, size)) in tiles.iter().zip(sizes).enumerate() {
            let (right, bottom) = (tile.left + tile.width - 1e-9, tile.top + tile.height - 1e-9);
            assert!((tile.width * tile.height - size).abs() < 1e-9 && right <= 6.0 && bottom <= 4.0, "{tile:?}");
            assert!(tiles[at + 1..].iter().all(|later| later.left >= right || later.top >= bottom), "{tile:?}");
        }
    }

    #[test]
    fn a_huge_suite_keeps_its_time_in_few_tiles() {
        let file = |at| FileTime { path: format!("test/{}/{at}.rb", at % 900), seconds: 1.0, ..FileTime::default() };
        let parts = parts(&Vec::from_iter((0..9000).map(file)));
        assert_eq!((parts.len(), parts.iter().map(|it| it.seconds).sum::<f64>()), (MOST_TILES + 1, 9000.0));
    }
}
