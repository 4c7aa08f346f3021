//! Of 16 calls that dispatch makes through a trait, 15 go to Common and 1 to Rare.

pub trait Step {
    fn apply(&self, x: u32) -> u32;
}

pub struct Common;
pub struct Rare;

impl Step for Common {
    fn apply(&self, x: u32) -> u32 {
        x.wrapping_mul(2654435761).wrapping_add(1)
    }
}

impl Step for Rare {
    fn apply(&self, x: u32) -> u32 {
        x ^ (x >> 7)
    }
}

#[inline(never)]
pub fn dispatch(steps: &[&dyn Step; 2], i: u32, mut x: u32) -> u32 {
    if i % 16 != 5 {
        x = x.wrapping_add(i);
    }
    let next = steps[usize::from(i % 16 == 9)];
    next.apply(x).wrapping_add(3)
}

#[inline(never)]
pub fn all() -> [&'static dyn Step; 2] {
    [&Common, &Rare]
}
