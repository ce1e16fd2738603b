// Prints the milliseconds that a million gathers spend on their accounts.
#include <cstdio>

#include <tenon/tenon.hpp>
#include <tenon/trace/account.hpp>

int main() {
  const tenon::Context context;
  const tenon::trace::Account account(context, context.log("table"), {"features.npy"});
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 1'000'000; ++i) {
    tenon::trace::Work(account).deliver(16, 6400);
  }
  std::printf("%f\n", std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
}
