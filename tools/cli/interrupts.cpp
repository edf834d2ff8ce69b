#include "cli/interrupts.hpp"

#include <pthread.h>

#include <csignal>
#include <thread>

#include "core/files.hpp"

namespace wgk::cli {

void clean_up_on_interrupt() {
  // A write past `ulimit -f` then fails like any other.
  std::signal(SIGXFSZ, SIG_IGN);

  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction inherited{};
    sigaction(number, nullptr, &inherited);
    // As under nohup. Blocking would undo that.
    if (inherited.sa_handler != SIG_IGN) {
      sigaddset(&signals, number);
    }
  }
  // A thread waits for them, because a handler may not take a lock.
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int number = 0;
    sigwait(&signals, &number);
    StagedFiles::abandon_all();
    // Ending by the signal itself tells a shell to stop its script too.
    std::signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(number);
  }).detach();
}

}  // namespace wgk::cli
