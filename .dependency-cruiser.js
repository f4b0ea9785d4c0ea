// Imports run one way: src/app, src/web → workflows → activities → src/domain, src/providers.
const forbid = (name, from, to) => ({ name, severity: 'error', from: { path: from }, to });
const exceptTypes = { dependencyTypesNot: ['type-only'] };
const temporalOrExpress = 'node_modules/(@temporalio|(@types/)?express)/';

export default {
  forbidden: [
    forbid('no-cycles', '', { circular: true, viaOnly: exceptTypes }),
    forbid('source-imports-no-tests-or-benchmarks', '^(src|workflows|activities)/', {
      path: '^(test|bench|scripts)/',
    }),
    forbid('workflows-import-nothing-above', '^workflows/', { path: '^src/(app|web)/' }),
    forbid('workflows-import-only-types-and-options', '^workflows/', {
      path: '^(activities|src)/',
      pathNot: '^activities/options\\.ts$',
      ...exceptTypes,
    }),
    forbid('activities-import-nothing-above', '^activities/', { path: '^(workflows|src/(app|web))/' }),
    forbid('domain-stands-alone', '^src/domain/', {
      path: ['^(workflows|activities|src)/', temporalOrExpress, 'node_modules/(stripe|twilio|nodemailer)/'],
      pathNot: '^src/domain/',
    }),
    forbid('providers-import-nothing-above', '^src/providers/', {
      path: '^(workflows|activities|src/(app|web))/',
    }),
    forbid('providers-import-only-domain-types', '^src/providers/', { path: '^src/domain/', ...exceptTypes }),
    forbid('sandbox-shares-no-code', '^src/sandbox/', {
      path: '^(workflows|activities|src)/',
      pathNot: '^src/sandbox/',
    }),
    forbid('only-entry-points-start-the-sandbox', '^(workflows|activities|src/(web|providers))/', {
      path: '^src/sandbox/',
    }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsConfig: { fileName: 'tsconfig.json' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
