// A match of an enum jumps through a table with no comparison before it.
pub enum Op { Add(u32), Mul(u32), Call, Twice, Shift(u8), Text(String), Stop }

extern "Rust" { fn sink(x: u32) -> u32; }

#[no_mangle]
pub unsafe fn run(ops: Vec<Op>, mut x: u32) -> u32 {
    for op in ops {
        match op {
            Op::Add(n) => x = x.wrapping_add(n),
            Op::Mul(n) => x = x.wrapping_mul(n),
            Op::Call => x = sink(x),
            Op::Twice => x = sink(sink(x)) ^ 5,
            Op::Shift(n) => x = x.rotate_left(n as u32),
            Op::Text(s) => x = sink(s.len() as u32),
            Op::Stop => break,
        }
    }
    x
}
