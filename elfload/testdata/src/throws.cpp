// Calls with and without landing pads.
struct Guard { Guard(); ~Guard(); };
int work(int);
void quiet() noexcept;
[[gnu::cold]] void rare(int);

int cleansUp(int x) {
	work(0);
	Guard outer;
	if (work(x) > 3) {
		Guard inner;
		rare(x);
		quiet();
		throw x;
	}
	return work(x + 1);
}

int catches(int x) {
	for (int i = 0; i < x; i++) {
		try {
			x += work(i);
		} catch (int e) {
			Guard guard;
			x -= work(e);
		} catch (...) {
			return -1;
		}
	}
	return work(x);
}
