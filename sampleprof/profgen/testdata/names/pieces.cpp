// A program that LLVM splits after it has loaded a profile. It needs no libc, and no header.
namespace std {
template <class Result, class...> struct coroutine_traits {
  using promise_type = typename Result::promise_type;
};

template <class Promise = void> struct coroutine_handle {
  void *frame;
  static coroutine_handle from_address(void *frame) noexcept { return {frame}; }
};
} // namespace std

#define KEEP __attribute__((noinline))

volatile unsigned sink = 27;
alignas(16) static char room[256];

struct Pause {
  bool await_ready() noexcept { return false; }
  template <class Handle> void await_suspend(Handle) noexcept {}
  void await_resume() noexcept {}
};

struct Job {
  struct promise_type {
    static void *operator new(unsigned long) { return room; }
    static void operator delete(void *) {}
    Job get_return_object() { return {__builtin_coro_promise(this, 1, true)}; }
    Pause initial_suspend() noexcept { return {}; }
    Pause final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  void *frame;
};

extern "C" KEEP unsigned leaf(unsigned x) { return x * sink; }

// Its pieces are called through pointers.
extern "C" KEEP Job op_churn(unsigned x) {
  for (;;) {
    if (sink & 1)
      sink = leaf(x);
    co_await Pause{};
  }
}

// Its pieces are inlined.
static Job small(unsigned x) {
  for (;;) {
    if (sink & 2)
      sink = leaf(x) + 1;
    co_await Pause{};
  }
}

extern "C" KEEP __attribute__((cold)) void rare(unsigned x) { sink = x; }

// The body of its condition is outlined.
extern "C" __attribute__((weak)) unsigned split(unsigned x) {
  if (x & 4) {
    rare(x);
    rare(x * sink);
    rare(x - sink);
    sink = [](unsigned y) { return sink * 3 + y; }(x);
  }
  return x + 2;
}

static unsigned up(unsigned x) { return x + 1; }

static unsigned down(unsigned x) { return x - sink; }

// It is copied for each of its arguments.
extern "C" KEEP unsigned apply(unsigned (*step)(unsigned)) {
  if (sink & 8)
    sink = step(sink);
  return step(sink);
}

extern "C" void _start() {
  for (;;) {
    Job far = op_churn(sink);
    __builtin_coro_resume(far.frame);
    Job near = small(sink);
    __builtin_coro_resume(near.frame);
    __builtin_coro_destroy(near.frame);
    sink = split(sink);
    sink = apply(up);
    sink = apply(down);
  }
}
