import puppeteer from 'puppeteer-core';

/** Chromium or Firefox, with its background traffic off. @param {string} executablePath */
export function launch(executablePath) {
  const defaultViewport = {width: 1200, height: 700};
  if (executablePath.includes('firefox'))
    return puppeteer.launch({browser: 'firefox', executablePath, defaultViewport});
  // Chromium's sandbox needs user namespaces and an ordinary user, which a container may not give.
  const args = ['--no-sandbox', '--disable-gpu', '--disable-quic', '--disable-component-update'];
  return puppeteer.launch({executablePath, defaultViewport, args, pipe: true});
}
