// The time that someone spends on one query, which is what an hourly annotator is paid for.
// It runs while the page is in sight, and stops when nothing has been touched for a while.

const IDLE_SECONDS = 30;
let counted = 0; // seconds, up to `since`
let since = null; // in milliseconds; null while the clock is stopped
let isPaused = false;
let idle;
let onIdle = () => {};

function settle() {
  const now = performance.now();
  if (since !== null) counted += Math.min((now - since) / 1000, IDLE_SECONDS);
  since = isPaused || document.hidden ? null : now;
  clearTimeout(idle);
  idle = setTimeout(onIdle, 1000 * IDLE_SECONDS, true);
  onIdle(false);
}

export const clock = {
  // `listener` is told whether the clock has stopped for want of activity.
  watch(listener) {
    onIdle = listener;
    for (const name of ["keydown", "pointerdown", "pointermove", "wheel", "input", "visibilitychange"]) {
      document.addEventListener(name, settle, { passive: true });
    }
  },
  start(seconds) {
    [counted, since, isPaused] = [seconds, null, false];
    settle();
  },
  pause(wanted) {
    isPaused = wanted;
    settle();
  },
  seconds() {
    settle();
    return Math.round(1000 * counted) / 1000;
  },
};
