# Prints, as JSON, the functions that each given file defines and the commands that it calls.
# A name that can't be worked out from the file is printed as it is written, so that no list of commands has it.
using namespace System.Management.Automation.Language

function Find-Node($Script, [type]$Type) { $Script.FindAll({ $args[0] -is $Type }, $true) }

function Test-Variable($Node, [string]$Name) {
    if ($Node -is [ConvertExpressionAst]) { $Node = $Node.Child }
    $Node -is [VariableExpressionAst] -and $Node.VariablePath.UserPath -eq $Name
}

function Get-Literal($Node) { if ($Node -is [StringConstantExpressionAst]) { $Node.Value } else { $Node.Extent.Text } }

# Return every key that the file puts into the hashtable $Name.
function Get-Key($Script, [string]$Name) {
    $isAssigned = $false
    foreach ($assignment in Find-Node $Script ([AssignmentStatementAst])) {
        $left, $table = $assignment.Left, $assignment.Right.Expression
        if (Test-Variable $left $Name) {
            $isAssigned = $true
            if ($table -is [ConvertExpressionAst]) { $table = $table.Child }
            if ($table -is [HashtableAst]) { $table.KeyValuePairs | ForEach-Object { Get-Literal $_.Item1 } } else { "`$$Name" }
        }
        elseif ($left -is [MemberExpressionAst] -and (Test-Variable $left.Expression $Name)) { Get-Literal $left.Member }
        elseif ($left -is [IndexExpressionAst] -and (Test-Variable $left.Target $Name)) { Get-Literal $left.Index }
    }
    foreach ($call in Find-Node $Script ([InvokeMemberExpressionAst])) {
        if ((Test-Variable $call.Expression $Name) -and $call.Member.Value -eq 'Add') { Get-Literal $call.Arguments[0] }
    }
    if (-not $isAssigned) { "`$$Name" }
}

# Return the values of a variable, if an enclosing `foreach` takes them from a list or from a hashtable's keys.
function Get-LoopValue($Script, $Variable) {
    $loop = $Variable.Parent
    while ($loop -and -not ($loop -is [ForEachStatementAst] -and (Test-Variable $loop.Variable $Variable.VariablePath.UserPath))) {
        $loop = $loop.Parent
    }
    $source = if ($loop -and $loop.Condition -is [PipelineAst]) { $loop.Condition.GetPureExpression() }
    if ($source -is [ArrayLiteralAst]) { $source.Elements | ForEach-Object { Get-Literal $_ } }
    elseif ($source -is [MemberExpressionAst] -and $source.Member.Value -eq 'Keys') { Get-Key $Script $source.Expression.VariablePath.UserPath }
    else { $Variable.Extent.Text }
}

function Get-CommandName($Script, $Head) {
    if ($Head -is [StringConstantExpressionAst]) { return $Head.Value }
    # Anything but a string, such as `& $Read`, is a script block or the path of a program.
    if ($Head -isnot [ExpandableStringExpressionAst]) { return }
    $names = @($Head.Value)
    foreach ($part in $Head.NestedExpressions) {
        $names = foreach ($value in Get-LoopValue $Script $part) { $names.Replace($part.Extent.Text, $value) }
    }
    $names
}

function Get-Call($Script) {
    foreach ($command in Find-Node $Script ([CommandAst])) {
        $parameters = foreach ($element in $command.CommandElements) {
            if ($element -is [CommandParameterAst]) { $element.ParameterName }
            elseif ($element -is [VariableExpressionAst] -and $element.Splatted) { Get-Key $Script $element.VariablePath.UserPath }
        }
        foreach ($name in Get-CommandName $Script $command.CommandElements[0]) {
            @{ line = $command.Extent.StartLineNumber; command = $name; parameters = @($parameters) }
        }
    }
    $defaults = Find-Node $Script ([VariableExpressionAst]) | Where-Object { Test-Variable $_ PSDefaultParameterValues }
    foreach ($key in $(if ($defaults) { Get-Key $Script PSDefaultParameterValues })) {
        $name, $parameter = $key.Split(':')
        @{ line = @($defaults)[0].Extent.StartLineNumber; command = $name; parameters = @($parameter | Where-Object { $_ }) }
    }
}

$ErrorActionPreference = 'Stop'
$files = @{}
foreach ($path in $args) {
    $script = [Parser]::ParseFile($path, [ref]$null, [ref]$null)
    $files[$path] = @{
        functions = @(Find-Node $script ([FunctionDefinitionAst]) | ForEach-Object Name)
        calls = @(Get-Call $script)
    }
}
ConvertTo-Json $files -Depth 5
