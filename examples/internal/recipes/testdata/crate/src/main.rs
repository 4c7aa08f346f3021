//! app.c, with the hot code in a dependency.

fn main() {
    let steps = steps::all();
    let steps = unsafe { std::ptr::read_volatile(&steps) }; // hides them from the optimizer
    let mut x = 1;
    for i in 0..60_000_000 {
        x = steps::dispatch(&steps, i, x);
    }
    println!("{x}");
}
