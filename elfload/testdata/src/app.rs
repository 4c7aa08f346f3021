use std::collections::BTreeMap;

fn weigh<T: AsRef<str>>(word: T) -> usize {
    word.as_ref().bytes().map(usize::from).sum()
}

fn main() {
    let mut counts = BTreeMap::new();
    for arg in std::env::args() {
        *counts.entry(weigh(&arg)).or_insert(0) += 1;
    }
    println!("{:?}", counts);
}
