// A program that never ends, and spreads its time over collections, text, iterators and trait objects.
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

static SINK: AtomicU64 = AtomicU64::new(0);

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((self.0 as u128 * limit as u128) >> 64) as u64
    }
}

// Makes a branch depend on the bits of a result.
fn observe(x: u64) {
    if x.count_ones() % 2 == 1 {
        SINK.fetch_add(1, Ordering::SeqCst);
    }
}

fn collections(random: &mut Random) {
    let hashed = Arc::new(Mutex::new(HashMap::new()));
    let mut ordered = BTreeMap::new();
    let mut heap = BinaryHeap::new();
    for i in 0..200u64 {
        let key = random.below(150);
        *Arc::clone(&hashed).lock().unwrap().entry(format!("key {}", key)).or_insert(0) += i;
        ordered.insert(key, i);
        heap.push(key.rotate_left(i as u32));
    }
    observe(hashed.lock().unwrap().values().sum());
    observe(ordered.range(20..90).count() as u64);
    observe(heap.into_sorted_vec()[100]);
}

fn text(random: &mut Random) {
    let mut all = String::new();
    for _ in 0..60 {
        let x = random.below(1_000_000) as f64 / 73.0;
        all += &format!("{} é{:>8x} {:.3e},", x, random.below(1 << 30), x);
    }
    let sum: f64 = all.split(|c| c == ' ' || c == ',').filter_map(|word| word.parse::<f64>().ok()).sum();
    observe(sum.to_bits());
    observe(all.to_uppercase().replace("É", "e").matches("e3").count() as u64);
    observe(String::from_utf8_lossy(&all.as_bytes()[random.below(40) as usize..]).chars().count() as u64);
}

fn numbers(random: &mut Random) {
    let mut values: Vec<u32> = (0..600).map(|_| random.below(1 << 20) as u32).collect();
    for _ in 0..10 {
        let bytes: Vec<u8> = values.iter().map(|&x| (x as u8).saturating_add((x >> 9) as u8)).collect();
        let floats: Vec<f32> = values.iter().zip(&bytes).map(|(&x, &y)| (x as f32).sqrt() * y as f32).collect();
        observe(floats.iter().map(|&x| x as u64).max().unwrap());
        observe(values.iter().map(|x| (x.leading_zeros() + x.count_ones()) as u64).sum());
        values.rotate_left(7);
    }
    values.sort_unstable();
    values.dedup_by_key(|x| *x / 999);
    observe((values.len() as f64).ln().sin().to_bits());
}

fn main() {
    let jobs: Vec<Box<dyn Fn(&mut Random)>> = vec![Box::new(collections), Box::new(text), Box::new(numbers)];
    let mut random = Random(1);
    loop {
        jobs[random.below(jobs.len() as u64) as usize](&mut random);
    }
}
