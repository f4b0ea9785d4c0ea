import {
  CamelCasePlugin,
  PostgresDialect,
  PostgresQueryCompiler,
  type IdentifierNode,
  type KyselyConfig,
  type PluginTransformQueryArgs,
  type PostgresPool,
  type QueryCompiler,
  type RootOperationNode,
} from 'kysely';

/** camelCase in TypeScript, snake_case in PostgreSQL. */
export function camelCaseDialect(pool: PostgresPool): KyselyConfig {
  return { dialect: new Dialect({ pool }), plugins: [names] };
}

// The plugin alone would copy every query's whole tree to rename its columns. The compiler does that as it writes them.
class Names extends CamelCasePlugin {
  override transformQuery({ node }: PluginTransformQueryArgs): RootOperationNode {
    return node;
  }

  inSql(name: string): string {
    return this.snakeCase(name);
  }
}

const names = new Names({ maintainNestedObjectKeys: true });

class Compiler extends PostgresQueryCompiler {
  protected override compileUnwrappedIdentifier({ kind, name }: IdentifierNode): void {
    super.compileUnwrappedIdentifier({ kind, name: names.inSql(name) });
  }
}

class Dialect extends PostgresDialect {
  override createQueryCompiler(): QueryCompiler {
    return new Compiler();
  }
}
