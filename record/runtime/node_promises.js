// Follows promises, for what V8's profilers cannot see: who awaits the code that runs, and for how
// long a function waits. A stack trace holds the awaiting callers but costs tens of microseconds,
// so only some are taken.

/**
 * @typedef {{name: string, path: string, start: number[], running?: number[]}} SiteFrame
 * @typedef {{frames: SiteFrame[], values: number[]}} SiteStack Its root comes first.
 */

/**
 * @param {NodeJS.Require} require
 * @param {{type: string, isReplay: boolean}} settings
 */
// eslint-disable-next-line no-unused-vars -- node_sampler.c appends the call
function trackPromises(require, settings) {
  'use strict';
  const { promiseHooks } = require('v8');
  const { fileURLToPath } = require('url');
  const { performance } = require('perf_hooks');
  if (!promiseHooks) return null;

  const DEEPEST_TRACE = 100;
  const RUNNING_MS_PER_TRACE = 2;
  // The share of a thread's time that traces may take while waiting is measured.
  const TRACE_SHARE = settings.isReplay ? 0.3 : 0.03;
  const REVIEW_MS = 100;

  // When the running promise job began, or was last looked at; 0 outside of one.
  let jobSince = 0;

  /** @param {number | null} number */
  const fromZero = (number) => Number(number) - 1;
  /** @type {typeof Error.prepareStackTrace} */
  const keepSites = (_error, sites) => sites;

  /**
   * @param {Function} hook whose own frame is left out
   * @returns {NodeJS.CallSite[]}
   */
  function takeTrace(hook) {
    const { prepareStackTrace, stackTraceLimit } = Error;
    /** @type {{stack?: unknown}} */
    const holder = {};
    // These are frozen in some services, where an assignment would throw.
    if (!Reflect.set(Error, 'prepareStackTrace', keepSites)) return [];
    Reflect.set(Error, 'stackTraceLimit', DEEPEST_TRACE);
    Error.captureStackTrace(holder, hook);
    const sites = holder.stack;
    Reflect.set(Error, 'prepareStackTrace', prepareStackTrace);
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
    return Array.isArray(sites) ? sites : [];
  }

  /** @type {Map<string, SiteFrame & {id: number}>} */
  const knownFrames = new Map();

  /** @param {NodeJS.CallSite} site */
  function isOfProgram(site) {
    const url = site.getFileName();
    return url && !/^node:internal\/(process\/task_queues|promise_hooks|async_hooks)/.test(url);
  }

  /**
   * An error in a promise hook would end the service, and a loader can give a script any URL.
   * @param {string} url
   */
  function pathOf(url) {
    try {
      return url.startsWith('file:') ? fileURLToPath(url) : url;
    } catch {
      return url;
    }
  }

  /** @param {NodeJS.CallSite} site */
  function frameOf(site) {
    const url = String(site.getFileName());
    const key = `${url}:${site.getPosition()}`;
    const frame = knownFrames.get(key) || {
      id: knownFrames.size,
      name: site.getFunctionName() || '',
      path: pathOf(url),
      start: [site.getEnclosingLineNumber(), site.getEnclosingColumnNumber()].map(fromZero),
      running: [site.getLineNumber(), site.getColumnNumber()].map(fromZero),
    };
    knownFrames.set(key, frame);
    return frame;
  }

  /** @type {Map<string, SiteStack>} */
  const stacks = new Map();

  /**
   * Keeps no call site, since those hold on to the service's objects.
   * @param {NodeJS.CallSite[]} sites
   * @param {number} count
   * @param {number} ms
   */
  function addTrace(sites, count, ms) {
    const frames = sites.map(frameOf).reverse();
    const key = frames.map(({ id }) => id).join();
    const { values } = stacks.get(key) || { values: [0, 0] };
    stacks.set(key, { frames, values: [values[0] + count, values[1] + ms * 1e6] });
  }

  // V8 tells the awaiting callers only while a resumed function runs. Each such run ends in making
  // or settling a promise, so the time since the last look is charged to the trace taken then.
  let untracedMs = 0;
  function chargeRunningTime() {
    if (!jobSince) return;
    const now = performance.now();
    untracedMs += now - jobSince;
    jobSince = now;
    if (untracedMs < RUNNING_MS_PER_TRACE) return;
    const sites = takeTrace(chargeRunningTime).filter(isOfProgram);
    const callers = sites.filter((site) => site.isAsync());
    const resumed = sites[sites.length - callers.length - 1];
    if (resumed) addTrace([resumed, ...callers], 1, untracedMs);
    untracedMs = 0;
    jobSince = performance.now();
  }

  /** @type {WeakMap<Promise<unknown>, {sites: NodeJS.CallSite[], since: number, odds: number}>} */
  const pending = new WeakMap();
  const review = { at: performance.now(), tracingMs: 0, odds: 1 };

  /**
   * @param {Promise<unknown>} promise
   * @param {Promise<unknown>} [parent]
   */
  function beginWait(promise, parent) {
    if (parent || Math.random() * review.odds >= 1) return;
    const before = performance.now();
    const sites = takeTrace(beginWait);
    const since = performance.now();
    pending.set(promise, { sites, since, odds: review.odds });
    review.tracingMs += since - before;
    if (since - review.at < REVIEW_MS) return;
    const odds = (review.odds * review.tracingMs) / (since - review.at) / TRACE_SHARE;
    Object.assign(review, { at: since, tracingMs: 0, odds: Math.max(odds, 1) });
  }

  /**
   * A promise that another's job settles only passes that one's wait on. One that is settled before
   * its creator returns has not waited.
   * @param {Promise<unknown>} promise
   */
  function endWait(promise) {
    const wait = jobSince ? undefined : pending.get(promise);
    if (!wait || wait.since > turnSince) return;
    pending.delete(promise);
    const ms = (performance.now() - wait.since) * wait.odds;
    addTrace(wait.sites.filter(isOfProgram), wait.odds, ms);
  }

  // When the running callback of the event loop began.
  let turnSince = 0;
  const isWaiting = settings.type === 'waiting';
  const turns = require('async_hooks').createHook({
    before: () => void (turnSince = performance.now()),
  });
  if (isWaiting) turns.enable();
  const stopHooks = promiseHooks.createHook({
    init: isWaiting ? beginWait : chargeRunningTime,
    settled: isWaiting ? endWait : chargeRunningTime,
    before: () => void (jobSince = performance.now()),
    after: () => void (jobSince = 0),
  });

  /** @type {Map<SiteFrame, SiteStack[]>} */
  const knownCallers = new Map();

  /**
   * A trace has a function start at its first keyword, and a profile at its parameters.
   * @param {SiteFrame} frame of a profile
   */
  function findCallers({ name, path, start: [line, column] }) {
    const longestHeading = 'static async function* '.length + name.length;
    const near = [...stacks.values()].flatMap(({ frames, values }) => {
      const resumed = frames[frames.length - 1];
      const distance = column - resumed.start[1];
      if (resumed.path !== path || resumed.start[0] !== line) return [];
      if (distance < 0 || distance > longestHeading) return [];
      return { distance, frames: frames.slice(0, -1), values };
    });
    const least = Math.min(...near.map(({ distance }) => distance));
    return near.filter(({ distance }) => distance === least);
  }

  return {
    stop() {
      stopHooks();
      turns.disable();
    },

    /** Each has its number of waits, and their nanoseconds. */
    stacks: () => [...stacks.values()],

    /**
     * The chains of callers that were seen to await a function, with its running time under each.
     * @param {SiteFrame} frame
     */
    callersOf(frame) {
      const callers = knownCallers.get(frame) || findCallers(frame);
      knownCallers.set(frame, callers);
      return callers;
    },
  };
}
